"""The exports of one check or job, and the look that all of neuse's pages share."""
