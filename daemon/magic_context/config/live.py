"""The settings in force."""

from magic_context.config.settings import Settings


class Config:
    def get(self, directory: str | None = None) -> Settings:
        """The user's settings, overlaid by those of the project around `directory`. Cheap enough for every request."""
        return Settings()

    def excludes(self, directory: str) -> bool:
        return False

    def close(self) -> None:
        pass
