"""`phpclaw eval`: put known questions about the sample sites to a model, and mark its replies."""
