"""Layouts of results as text, Markdown, HTML and JUnit."""
