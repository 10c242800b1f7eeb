"""Past incidents: what caused and fixed them, finding them, and knowing one that comes again."""
