package timing

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// key stands for a feature's name. Models and stored state hold keys, never text.
type key uint32

// keyOf hashes with FNV-1a. Stored files depend on it.
func keyOf(parts ...string) key {
	const offset, prime = 2166136261, 16777619
	hash := uint32(offset)
	for _, part := range parts {
		for i := range len(part) {
			hash = (hash ^ uint32(part[i])) * prime
		}
		hash *= prime
	}
	return key(hash)
}

// Feature is a named number.
type Feature struct {
	Key   key     `json:"k"`
	Value float32 `json:"v"`
}

// work is an amount of one kind of effort, such as rows read by an index scan
// of one table. Its keys run from the general to the particular: the unit, the
// unit for an operator, and that for a table.
type work struct {
	Keys   [3]key  `json:"k"`
	Amount float32 `json:"a"`
}

// Sample is all that a model sees of a statement: numbers, under hashed names.
// It holds no value and no condition.
type Sample struct {
	Cost float32 `json:"cost"`
	Rows float32 `json:"rows"`
	// Terms counts the words of the normalised text.
	Terms []Feature `json:"terms"`
	// Operators describes the plan in terms that hold for any database, and Tables in those of this one.
	Operators []Feature `json:"operators"`
	Tables    []Feature `json:"tables"`
	Work      []work    `json:"work"`
	// Outline is equal for plans with the same operators on the same tables.
	Outline key `json:"outline"`
	// Shape is equal for statements of one shape.
	Shape key `json:"shape"`
	// MS is the measured run time, in milliseconds.
	MS float32 `json:"ms"`
}

// maxFeatures bounds each list of a sample, and so the memory for training.
const maxFeatures = 256

// The units of work, with a first guess at the milliseconds that each takes.
var units = map[string]float64{
	"statement": 0.05, "operator": 0.01, "cost": 3e-3, "row in": 2e-5, "row out": 2e-5, "byte": 2e-7, "loop": 3e-4,
	"pattern": 1e-3, "worker": 1, "compiled": 0.3, "optimised": 3,
}

// The defaults of jit_above_cost and jit_optimize_above_cost.
const compiledFrom, optimisedFrom = 1e5, 5e5

// NewSample describes a statement by the text of its shape and by its plan.
func NewSample(shape string, plan *Plan) *Sample {
	s := &Sample{Cost: float32(plan.Cost()), Rows: float32(plan.Rows()), Shape: keyOf(shape)}
	operators, tables, amounts := map[key]float64{}, map[key]float64{}, map[[3]key]float64{}
	aliases, steps := map[string]string{}, plan.steps()
	add := func(unit, operator, table string, amount float64) {
		if amount > 0 {
			amounts[[3]key{keyOf(unit), keyOf(unit, operator), keyOf(unit, operator, table)}] += amount
		}
	}
	for _, step := range steps {
		table := cmp.Or(step.Index, step.Relation, step.Function)
		if step.Alias != "" && step.Relation != "" {
			aliases[step.Alias] = step.Relation
		}
		s.Outline = s.Outline*31 + keyOf(step.operator, table)
		for unit, amount := range map[string]float64{"cost": step.cost, "row in": step.rowsIn, "row out": step.rowsOut, "byte": step.rowsOut * step.Width, "loop": step.loops - 1} {
			if amount <= 0 {
				continue
			}
			add(unit, step.operator, table, amount)
			operators[keyOf(unit, step.Type)] += amount
			operators[keyOf(unit)] += amount
			if table != "" && unit != "byte" {
				tables[keyOf(unit, step.Type, table)] += amount
			}
		}
		add("operator", step.operator, table, 1)
		add("worker", "", "", step.Workers)
		operators[keyOf("count", step.Type, step.Strategy)]++
		if filter := step.Filter + step.JoinFilter; filter != "" {
			// The planner charges for a pattern what it does for comparing two integers.
			if kind := patternKind(filter); kind != "" {
				add("pattern", kind, table, step.cost)
			}
			operators[keyOf("filtered", step.Type)] += step.cost
			tables[keyOf("filters", table)] += float64(1 + strings.Count(filter, ") AND ("))
		}
	}
	root, size := plan.root, float64(len(steps))
	add("statement", "", "", 1)
	add("row out", "client", "", root.Rows)
	add("byte", "client", "", root.Rows*root.Width)
	if root.Total >= compiledFrom {
		add("compiled", "", "", size)
	}
	if root.Total >= optimisedFrom {
		add("optimised", "", "", size)
	}
	for name, amount := range map[string]float64{"total": root.Total, "startup": root.Startup, "rows": root.Rows, "width": root.Width, "size": size} {
		operators[keyOf("root", name)] = amount
	}
	s.Terms, s.Operators, s.Tables = features(countTerms(shape, aliases)), features(operators), features(tables)
	for keys, amount := range amounts {
		s.Work = append(s.Work, work{keys, float32(min(amount, largestAmount))})
	}
	slices.SortFunc(s.Work, func(a, b work) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), slices.Compare(a.Keys[:], b.Keys[:]))
	})
	s.Work = slices.Clone(s.Work[:min(len(s.Work), maxFeatures)])
	return s
}

func patternKind(condition string) string {
	switch {
	case strings.Contains(condition, " ~~* "), strings.Contains(condition, "lower("), strings.Contains(condition, "upper("):
		return "folded"
	case strings.Contains(condition, " ~ "), strings.Contains(condition, " ~* "), strings.Contains(condition, "regexp_"):
		return "regular"
	case strings.Contains(condition, " ~~ "):
		return "like"
	case strings.Contains(condition, "md5("), strings.Contains(condition, "to_char("), strings.Contains(condition, "to_tsvector("):
		return "function"
	}
	return ""
}

func features(amounts map[key]float64) []Feature {
	keys := slices.Sorted(maps.Keys(amounts))
	list := make([]Feature, min(len(keys), maxFeatures))
	for i := range list {
		list[i] = Feature{keys[i], float32(min(amounts[keys[i]], largestAmount))}
	}
	return list
}

// countTerms counts the words of a shape, which is already in lower case and
// free of comments, and each word with the operator after it. An alias counts
// as its table, and a qualified column as one word.
func countTerms(shape string, aliases map[string]string) map[key]float64 {
	const longest = 16 << 10
	counts, words := map[key]float64{}, strings.Fields(shape[:min(len(shape), longest)])
	previous := ""
	for i := 0; i < len(words); i++ {
		word := words[i]
		if table, isAlias := aliases[strings.Trim(word, `"`)]; isAlias {
			if word = table; previous == table {
				continue // the alias is being defined
			}
		}
		for ; i+2 < len(words) && words[i+1] == "."; i += 2 {
			word += "." + words[i+2]
		}
		switch {
		case word == "as":
			continue
		case strings.ContainsAny(word[:1], "<>=!~"):
			counts[keyOf(previous, word)]++
		case !strings.ContainsAny(word[:1], ",()?;"):
			counts[keyOf(word)]++
		}
		previous = word
	}
	return counts
}

// shortestMS is less than any round trip, and keeps logarithms finite.
const shortestMS = 0.01

func (s *Sample) logMS() float64 { return math.Log(max(float64(s.MS), shortestMS)) }
