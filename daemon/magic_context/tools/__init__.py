"""The agent's tools. A module here that defines TOOL is offered to hosts."""
