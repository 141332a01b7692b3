"""The whole of magic-context.jsonc, as one type."""

from typing import Annotated

from msgspec import Struct, field

from magic_context.config.background import Dreamer, SideCalls
from magic_context.config.context import Compaction, ContextTool, Historian, ModelOverride, PromptSurface, Todowrite
from magic_context.config.fields import Section, key
from magic_context.config.memory import LeftOff, Memory, SmartNotes
from magic_context.config.search import Embedding, Hints
from magic_context.config.upkeep import DaemonSettings, Retention


class Settings(Section, frozen=True):
    exclude_projects: Annotated[tuple[str, ...], key("Folders in which we do nothing and store nothing.")] = ()
    execute_threshold_percentage: Annotated[
        float,
        key(
            "Share of the usable window from which all that is not in use goes, once that is half of the messages.",
            project=True,
            raise_only=True,
            ge=20,
            le=90,
        ),
    ] = 65
    history_budget_percentage: Annotated[
        float, key("Share of that threshold which summaries may fill.", project=True, ge=0.05, le=0.5)
    ] = 0.15
    historian_timeout_ms: Annotated[int, key("How long one summary may take.", ge=100)] = 120_000
    compaction: Compaction = Compaction()
    historian: Historian = Historian()
    models: Annotated[dict[str, ModelOverride], key("Facts about models, by provider/id; * matches any text.")] = field(
        default_factory=dict
    )
    context_tool: ContextTool = ContextTool()
    prompt_surface: PromptSurface = PromptSurface()
    todowrite: Todowrite = Todowrite()
    memory: Memory = Memory()
    smart_notes: SmartNotes = SmartNotes()
    left_off: LeftOff = LeftOff()
    hints: Hints = Hints()
    embedding: Embedding = Embedding()
    dreamer: Dreamer = field(default_factory=Dreamer)
    side_calls: SideCalls = field(default_factory=SideCalls)
    retention: Retention = Retention()
    daemon: DaemonSettings = DaemonSettings()

    def host_models(self) -> dict[str, str]:
        """Each model that our own calls may ask a host for, with the key that names it."""
        named: dict[str, str] = {}
        for name, section in (("dreamer", self.dreamer), ("historian", self.historian)):
            if not section.disable:
                named |= dict.fromkeys(section.fallback_models, f"{name}.fallback_models")
                named |= {section.model: f"{name}.model"} if section.model else {}
        return named

    def named_models(self) -> dict[str, str]:
        """The same, with the endpoint's."""
        endpoint = self.side_calls.endpoint
        served = dict.fromkeys(endpoint.fallback_models, "side_calls.endpoint.fallback_models")
        return served | ({endpoint.model: "side_calls.endpoint.model"} if endpoint.model else {}) | self.host_models()


class Switches(Struct, frozen=True):
    """The settings that shape a host's tools. They are read when a host process first connects, and stay."""

    compaction: bool = True
    memory: bool = True
    smart_notes: bool = True
    todowrite: bool = False
    todo_overlay: bool = True
    context_tool: bool = True
    remember: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Switches":
        return cls(
            compaction=settings.compaction.enabled,
            memory=settings.memory.enabled,
            smart_notes=settings.smart_notes.enabled,
            todowrite=settings.todowrite.enabled,
            todo_overlay=settings.todowrite.overlay,
            context_tool=settings.context_tool.enabled,
            remember=settings.memory.remember_tool,
        )
