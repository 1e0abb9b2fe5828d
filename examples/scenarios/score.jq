# What a scenario's `# expect:` line can use, and the runner's scores. The input is hostprof's JSON.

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
  elif .judged_by == "throughput" then .benchmark_mean // .throughput | 1 - .after / .before
  else null
  end;

# An answer that blames nothing does not say where time goes, nor that anything rose or fell.
def names_nothing: test("goes to|comes from|did change|\\b(rose|fell)\\b") | not;

# `$names` has one pattern to a line, and the answer must match them all, in any case.
def score($set; $name; expect; $names):
  (.answer // "") as $answer
  | {
      set: $set,
      name: $name,
      answer,
      cost: (try cost catch null),
      first: (try (if .dips then longest_dip else . end | .causes[0].cause) catch null),
      cause: (try expect catch false),
      change: (
        if . == null then false
        elif $set == "unchanged" then $answer | names_nothing
        else all($names | split("\n")[]; . as $pattern | $answer | test($pattern; "i"))
        end
      )
    };

def pad($width): . + " " * ([$width - length, 1] | max);

def row:
  def mark: if . then "right" else "MISS" end;
  (.name | pad(30)) + (if .cost then "\(.cost * 100 | round)%" else "" end | pad(7))
  + (if .set == "unchanged" then "" else .first // "" end | pad(13)) + (.cause | mark | pad(7)) + (.change | mark);

def total:
  def count(test): map(select(test)) | length;
  "\(.[0].set): " +
  if .[0].set == "unchanged" then "\(count(.cause and .change)) of \(length) name nothing"
  elif .[0].set == "sweeps" then "\(count(.cause)) of \(length) right"
  else "first cause \(count(.cause)) of \(length), thing to change \(count(.change)) of \(length); "
    + "\(count((.cost // 0) * 100 | round | . >= 10 and . <= 30)) cost 10 to 30%"
  end;

# The table and the totals. It fails on a miss that is not in `$known`, as `NAME cause` or `NAME change`.
def summary($known):
  map(.name) as $names
  | [$known | split("\n")[] | split(" ")[:2] | select(.[0] | IN($names[])) | join(" ")] as $known
  | [.[] | ("cause", "change") as $kind | select(.[$kind] | not) | "\(.name) \($kind)"] as $misses
  | "scenario                      cost   first cause         thing to change",
    (.[] | row),
    "",
    (group_by(.set)[] | total),
    (($known - $misses)[] | "Right, and can leave known-misses: \(.)"),
    ($misses - $known | select(length > 0) | error("missed: \(join(", "))"));
