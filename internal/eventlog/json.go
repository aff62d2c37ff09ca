package eventlog

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// observer is this instance.
type observer struct{ version, hostname string }

// object writes the members of a JSON object through zap, leaving out empty ones.
type object struct{ zapcore.ObjectEncoder }

type members func(object)

func (m members) MarshalLogObject(encoder zapcore.ObjectEncoder) error {
	m(object{encoder})
	return nil
}

func (o object) nest(key string, fill members) { _ = o.AddObject(key, fill) }

func (o object) text(key, value string) {
	if value != "" {
		o.AddString(key, value)
	}
}

func (o object) number(key string, value int64) {
	if value != 0 {
		o.AddInt64(key, value)
	}
}

func (o object) list(key string, values ...string) {
	if len(values) > 0 && values[0] != "" {
		zap.Strings(key, values).AddTo(o.ObjectEncoder)
	}
}

// single writes an object that has one member.
func (o object) single(key, member, value string) {
	if value != "" {
		o.nest(key, func(o object) { o.AddString(member, value) })
	}
}

func jsonFormat(fill func(object, numbered)) lineFormat {
	encoder := zapcore.NewJSONEncoder(zapcore.EncoderConfig{})
	return func(dst []byte, e numbered) []byte {
		// Nothing here reflects, which is the only way that encoding fails.
		line, _ := encoder.EncodeEntry(zapcore.Entry{}, []zap.Field{zap.Inline(members(func(o object) { fill(o, e) }))})
		defer line.Free()
		return appendTerminalSafe(dst, line.Bytes())
	}
}

// appendTerminalSafe escapes what JSON permits but a terminal or a line splitter
// acts on, such as C1 controls, U+2028 and marks that reverse the text.
func appendTerminalSafe(dst, line []byte) []byte {
	kept := 0
	for i := 0; i < len(line); i++ {
		if line[i] < 0x7f {
			continue
		}
		r, size := utf8.DecodeRune(line[i:])
		if !strconv.IsGraphic(r) {
			dst, kept = append(dst, line[kept:i]...), i+size
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
		i += size - 1
	}
	return append(dst, line[kept:]...)
}

// ownFields are those for which neither schema has a place.
var pid = int64(os.Getpid())

func ownFields(o object, e numbered) {
	o.number("pid", pid)
	o.text("mode", e.InForce.Mode)
	o.text("would", e.Would)
	if e.Exempt {
		o.AddBool("exempt", true)
	}
	o.list("rules", e.Rules...)
	o.text("remedy", e.Remedy)
	o.text("behaviour", e.Behaviour)
	if e.IncidentID != "" {
		o.nest("incident", func(o object) { incidentFields(o, e.Event) })
	}
	o.single("policy", "hash", e.InForce.Policy)
	o.single("baseline", "hash", e.InForce.Baseline)
	o.single("model", "hash", e.InForce.Model)
	if len(e.Dropped) > 0 {
		o.nest("dropped", func(o object) {
			for _, action := range slices.Sorted(maps.Keys(e.Dropped)) {
				o.AddInt(string(action), e.Dropped[action])
			}
		})
	}
	if e.Client == nil {
		return
	}
	o.nest("connection", func(o object) {
		o.AddUint64("id", e.Client.ID)
		o.number("backend_pid", int64(e.Client.BackendPID))
	})
	var tags map[string]string
	if e.Statement != nil {
		tags = e.Statement.Tags
		statementFields(o, e.Statement)
	}
	if e.Client.Application != "" || len(tags) > 0 {
		o.nest("client_supplied", func(o object) {
			o.text("application_name", Cut(e.Client.Application, maxClientText))
			if len(tags) > 0 {
				o.nest("tags", func(o object) {
					for _, name := range slices.Sorted(maps.Keys(tags)) {
						o.AddString(name, tags[name])
					}
				})
			}
		})
	}
}

func incidentFields(o object, e *Event) {
	o.text("id", e.IncidentID)
	if in := e.Incident; in != nil {
		o.AddInt("events", in.Events)
		o.AddInt("probes", in.Attempts)
		o.AddInt("blocked", in.Blocked)
		o.AddInt("ran", in.Ran)
		o.AddInt("failed", in.Failed)
		o.AddInt64("rows", in.Rows)
	}
}

// maxClientText caps a name that the client chose.
const maxClientText = 128

func statementFields(o object, s *Statement) {
	if s.ShapeID != "" {
		o.nest("shape", func(o object) {
			o.text("id", s.ShapeID)
			o.text("text", s.ShapeText)
		})
	}
	o.text("decided_by", s.DecidedBy)
	o.text("span", s.Span)
	o.text("usual", s.Usual)
	o.text("place", s.Place)
	o.list("reasons", s.Reasons...)
	o.text("allow", s.Allow)
	o.text("allow_command", s.AllowCommand)
	if s.PredictionSource != "" {
		o.nest("prediction", func(o object) {
			o.AddFloat64("ms", float64(s.Predicted.Microseconds())/1000)
			o.AddFloat64("low_ms", float64(s.PredictedLow.Microseconds())/1000)
			o.AddFloat64("high_ms", float64(s.PredictedHigh.Microseconds())/1000)
			o.text("source", s.PredictionSource)
		})
	}
}
