"""The YAML files that users write: cases and known faults."""
