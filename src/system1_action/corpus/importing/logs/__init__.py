"""Making a corpus of traffic from an agent's logs. Each family of shapes is one module."""
