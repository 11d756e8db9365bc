"""What the checker refuses at once. docs/formulas.md lists the same figures."""

MAX_CHARACTERS = 50_000
MAX_PROPOSITIONS = 32
MAX_NESTING = 64
# These two count plain temporal logic, with THEN, UNTIL and the windows written out.
MAX_OPERATORS = 2_000
MAX_DEPTH = 260  # STORM takes about 6 kB of stack for each level, and a thread may have as little as 2 MB
MAX_WINDOWS = 64
MAX_SAMPLES = 10_000
MAX_SAMPLES_A_SECOND = 300
MAX_SECONDS = 1_000_000
MAX_SEGMENT_LENGTHS = 64
MAX_RATED_SAMPLES = 5_000_000  # over all the edits of one request
MAX_EXPORTED_SAMPLES = 2_000
MAX_EXPORTED_TRANSITIONS = 250_000  # keeps the text within one gRPC message

PAPER_MAX_PROPOSITIONS = 8
PAPER_MAX_TEMPORAL_OPERATORS = 10
PAPER_MAX_SAMPLES = 400
PAPER_MAX_TRANSITIONS = 30_000_000  # over all the automata of one diagnosis
