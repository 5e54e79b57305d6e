"""What is put to each live agent."""

from support.live.trials import claude, claude_rules, codex, copilot, gemini

SCENES = [*claude.SCENES, *claude_rules.SCENES, *codex.SCENES, *gemini.SCENES, *copilot.SCENES]
