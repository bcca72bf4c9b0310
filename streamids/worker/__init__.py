"""The Faust app: a few stages under one transaction loop."""
