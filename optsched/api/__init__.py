"""The functions that `import optsched` offers. docs/api.md shows them at work."""
