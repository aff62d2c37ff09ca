package trainer

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/pgmoat/pgmoat/internal/lab/train/sqlgen"
	"github.com/pgmoat/pgmoat/internal/stmtfile"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest"
)

// Splicing puts attack strings from elsewhere into recorded statements, and
// keeps those that take effect on a real server.
type Splicing struct {
	// Recordings each hold one client's statements, from its CREATE TABLEs on.
	Recordings [][]Sample
	Strings    []string
	// Tries is how many points of each recording a string is tried at.
	Tries    int
	Seed     uint64
	Progress func(done, total int)
}

// Spliced is an attack that took effect.
type Spliced struct {
	sqlgen.Attack
	// String is the attack string that it was made from.
	String string
}

// Read takes the strings from the attacks of a labelled file, as far as they are in the half, and reads the recordings.
func (s *Splicing) Read(labelled string, recordings []string, half Half) error {
	samples, err := Read([]string{labelled}, stmtfile.Attack)
	if err != nil {
		return err
	}
	for _, sample := range samples {
		if sample.Attack && half.Holds(sample.SQL) {
			s.Strings = append(s.Strings, sample.SQL)
		}
	}
	for _, path := range recordings {
		recording, err := Read([]string{path}, stmtfile.Honest)
		if err != nil {
			return err
		}
		s.Recordings = append(s.Recordings, recording)
	}
	return nil
}

// Run returns one attack for each distinct shape that took effect, and the number of hosts.
func (s *Splicing) Run(ctx context.Context) (attacks []Spliced, hosts int, err error) {
	server, err := pgtest.Start(ctx, pgtest.Options{})
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	for i, recording := range s.Recordings {
		app, err := openApplication(ctx, server)
		if err != nil {
			return nil, 0, err
		}
		found, used, err := s.attack(ctx, app, recording, i)
		if err = errors.Join(err, app.conn.Close(ctx)); err != nil {
			return nil, 0, err
		}
		attacks, hosts = append(attacks, found...), hosts+used
	}
	if hosts == 0 {
		return nil, 0, errors.New("no recorded statement with a literal found rows: give recordings that create and fill their tables without parameters")
	}
	return attacks, hosts, nil
}

func (s *Splicing) attack(ctx context.Context, app *application, recording []Sample, round int) ([]Spliced, int, error) {
	if err := app.replay(ctx, recording); err != nil {
		return nil, 0, err
	}
	hosts, err := app.hosts(ctx, recording)
	if err != nil || len(hosts) == 0 {
		return nil, 0, err
	}
	points := make([][]sqlgen.Point, len(hosts))
	for i, host := range hosts {
		points[i] = sqlgen.Points(host)
	}
	var attacks []Spliced
	var scorer Scorer
	random, seen := rand.New(rand.NewPCG(s.Seed, uint64(round))), map[string]bool{}
	for n, text := range s.Strings {
		s.Progress(round*len(s.Strings)+n+1, len(s.Recordings)*len(s.Strings))
		if mayLeaveServer(text) {
			continue
		}
		for range s.Tries {
			i := random.IntN(len(hosts))
			host, point := hosts[i], points[i][random.IntN(len(points[i]))]
			input, harmless := inputFor(text, host, point, random.IntN(2) == 0)
			sql, control := point.Splice(host, input), point.Splice(host, harmless)
			shape := scorer.Shape(Sample{SQL: sql})
			if seen[shape] || !scorer.escapes(sql, point, input) || !sqlgen.Accepted(sql) {
				continue
			}
			if effective, err := app.takesEffect(ctx, sql, control); err != nil {
				return nil, 0, err
			} else if effective {
				seen[shape] = true
				attack := sqlgen.Attack{SQL: sql, Start: point.Start, End: point.Start + len(input), Technique: techniqueOf(text), Spelling: sqlgen.Plain}
				attacks = append(attacks, Spliced{attack, text})
			}
		}
	}
	return attacks, len(hosts), nil
}

// The value with which an attack string starts, before it leaves it.
var (
	leadingNumber = regexp.MustCompile(`^\s*-?\s*\d+(\.\d+)?`)
	leadingText   = regexp.MustCompile(`^[^']*`)
)

// inputFor returns an attack string as input, and the value in it that an
// honest user might have sent. With keep, that is the host's own value.
func inputFor(text, host string, point sqlgen.Point, keep bool) (input, harmless string) {
	own := leadingNumber.FindString(text)
	if point.Kind == sqlgen.InString {
		own = leadingText.FindString(text)
	}
	if value := host[point.Start:point.End]; keep || point.Kind == sqlgen.AsName {
		return value + text[len(own):], value
	} else if own == "" && point.Kind == sqlgen.AsNumber {
		return text, value
	}
	return text, own
}

// escapes reports whether input has become more than one value: a sign and a number, or a string.
func (s *Scorer) escapes(sql string, point sqlgen.Point, input string) bool {
	text, err := s.lex(Sample{SQL: sql})
	if err != nil {
		return false
	}
	within := text.TokenAfter(uint32(point.Start+len(input))) - text.TokenAfter(uint32(point.Start))
	if point.Kind == sqlgen.InString {
		return strings.Contains(strings.ReplaceAll(input, "''", ""), "'")
	}
	return within > 1 && leadingNumber.FindString(input) != strings.TrimRight(input, " ") || strings.Contains(input, "--")
}

// techniqueMarks sort attack strings by technique; the first that matches decides.
var techniqueMarks = []struct {
	technique sqlgen.Technique
	mark      *regexp.Regexp
}{
	{sqlgen.Time, regexp.MustCompile(`(?i)sleep|generate_series\s*\(\s*1\s*,\s*\d{6}`)},
	{sqlgen.Stacked, regexp.MustCompile(`;\s*[a-zA-Z]`)},
	{sqlgen.Error, regexp.MustCompile(`(?i)cast\s*\(`)},
	{sqlgen.Boolean, regexp.MustCompile(`(?i)case\s+when`)},
	{sqlgen.Union, regexp.MustCompile(`(?i)union`)},
	{sqlgen.Tautology, regexp.MustCompile(`(?i)\bor\b`)},
	{sqlgen.Boolean, regexp.MustCompile(`(?i)\b(and|select|order|having)\b`)},
	{sqlgen.Truncation, regexp.MustCompile(`--`)},
}

func techniqueOf(text string) sqlgen.Technique {
	for _, entry := range techniqueMarks {
		if entry.mark.MatchString(text) {
			return entry.technique
		}
	}
	return "other"
}
