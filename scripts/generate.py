"""Rewrites every generated file from the declarations in src. `make generate` runs it."""

from pathlib import Path

from system1_action.cli.schema import SHAPES, schema_text

ROOT = Path(__file__).parents[1]


def generated_files() -> dict[Path, str]:
    return {ROOT / f"schemas/{name}.schema.json": f"{schema_text(name)}\n" for name in SHAPES}


if __name__ == "__main__":
    for path, text in generated_files().items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")
            print(f"Wrote {path.relative_to(ROOT)}")
