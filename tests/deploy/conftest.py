from tests.support.serving_fixtures import ours, painted  # noqa: F401
