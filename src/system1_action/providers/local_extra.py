"""The packages that the local model needs, and how to get them."""

RUNTIME = ("numpy", "onnxruntime", "tokenizers")
# The `local` extra, spelled out: this package is on no index, and most users have no clone.
INSTALL_COMMAND = "pip install huggingface-hub numpy onnxruntime 'tokenizers<1'"


def missing_package() -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    for name in ("huggingface_hub", *RUNTIME):
        try:
            version(name)
        except PackageNotFoundError:
            return name
    return None
