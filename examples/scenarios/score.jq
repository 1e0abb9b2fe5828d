# What a scenario's `# expect:` line can use. The input is hostprof's JSON.

# The first cause is this class, or one of these.
def cause($classes): .causes[0].cause // "" | test("^(\($classes))$");

# These are the first two causes, in either order.
def both($one; $other): ([.causes[:2][].cause] | sort) == ([$one, $other] | sort);

def longest_dip: .dips | max_by(.end_s - .start_s);

# Runs that do not differ get no verdict of a change.
def no_change: .verdict == "same" or .verdict == "inconclusive";

# The share of its speed that the benchmark lost, by its own figures.
def cost:
  if .judged_by == "latency" then .latency_with_dips // .latency | .[0] | 1 - .before / .after
  elif .judged_by == "elapsed" then .elapsed | 1 - .before / .after
  elif .judged_by == "throughput" then .throughput | 1 - .after / .before
  else null
  end;
