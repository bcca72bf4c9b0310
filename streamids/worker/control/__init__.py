"""Events that every worker applies to every stream: allow rules, lessons, and changes of model."""
