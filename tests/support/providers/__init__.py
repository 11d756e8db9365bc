"""Loopback stand-ins for the paid services. They enforce the documented schemas and play the documented failures.

with RunwayProvider() as provider:
    run_neuse("generate", "red then blue", "-g", "runway", "-o", output, env=provider.env)
    assert len(provider.creates) == 1
"""
