"""Certificates and videos for the tests that start servers."""

from types import SimpleNamespace

import pytest
import trustme

from tests.deploy.pods import POD_HOSTS
from tests.support.plugins.painting import paint


def make_certificates(folder):
    """An authority, and one identity from it that serves both a server and a client."""
    folder.mkdir()
    files = SimpleNamespace(ca=folder / "ca.crt", cert=folder / "tls.crt", key=folder / "tls.key")
    authority = trustme.CA()
    identity = authority.issue_cert("localhost", "127.0.0.1", *POD_HOSTS.values())
    authority.cert_pem.write_to_path(files.ca)
    identity.cert_chain_pems[0].write_to_path(files.cert)
    identity.private_key_pem.write_to_path(files.key)
    return files


@pytest.fixture(scope="session")
def ours(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("tls") / "ours")


@pytest.fixture(scope="session")
def strangers(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("tls") / "strangers")


@pytest.fixture
def painted(tmp_path):
    """Makes a four-second video of the named colours, in order."""

    def make(colours):
        path = tmp_path / f"{colours}.mp4"
        path.write_bytes(paint(colours, 4, (128, 72)))
        return path

    return make
