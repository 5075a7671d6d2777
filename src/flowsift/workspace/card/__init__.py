"""The flow card: the evidence on which a person judges one flow."""
