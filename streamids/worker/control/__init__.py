"""Events that every worker applies to every stream: allow rules, examples, and changes of model."""
