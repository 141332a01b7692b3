"""One module for each part of the dashboard. A page registers by being here."""
