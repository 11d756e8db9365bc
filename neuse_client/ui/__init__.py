"""What neuse serves over HTTP: the page to work in, the API and the blind study. Needs the `ui` extra."""

from importlib.util import find_spec

from neuse.errors import NotConfigured

if not (find_spec("fastapi") and find_spec("uvicorn")):
    raise NotConfigured(
        'The page, the HTTP API and the study need the ui extra; install it with: pip install "neuse[ui]"'
    )
