"""Binary encodings. Each gives the fields of a sensor or a table, which are then read as any others."""
