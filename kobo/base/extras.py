"""How to install an optional part of KOBO, which no package registry holds."""


def how_to_install(extra: str) -> str:
    return (
        f"Run `make install-{extra}` in KOBO's clone, or "
        f'`pip install "kobo-assets[{extra}] @ git+URL"` with the URL of its repository.'
    )
