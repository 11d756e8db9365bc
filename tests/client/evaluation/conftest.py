from tests.support.presenting import browser, client, page, runway, server  # noqa: F401
