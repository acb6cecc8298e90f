"""The gRPC services: they turn calls into service requests, and refusals into status codes."""
