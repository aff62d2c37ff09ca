package proxy

// serverSettings are the parameters that the server last reported.
type serverSettings struct {
	clientEncoding, serverEncoding string
	backslashEscapes               bool
}

const (
	settingStrings        = "standard_conforming_strings"
	settingEncoding       = "client_encoding"
	settingServerEncoding = "server_encoding"
)

// report takes the body of a ParameterStatus.
func (s *serverSettings) report(body []byte) {
	name, rest, _ := cutString(body)
	value, _, _ := cutString(rest)
	s.set(string(name), value)
}

func (s *serverSettings) set(name string, value []byte) {
	switch name {
	case settingStrings:
		s.backslashEscapes = string(value) == "off"
	case settingEncoding:
		s.clientEncoding = string(value)
	case settingServerEncoding:
		s.serverEncoding = string(value)
	}
}

func (s *serverSettings) forText() Settings {
	settings := Settings{Encoding: s.clientEncoding, BackslashEscapes: s.backslashEscapes}
	if settings.Encoding == "SQL_ASCII" {
		settings.Encoding = s.serverEncoding // nothing is converted
	}
	return settings
}

// settingsFor returns the settings under which the server will read text.
// It reports a change only before ReadyForQuery, and one that is undone by then
// never, so in a pipeline we wait or ask.
func (f *frontend) settingsFor(text []byte) (Settings, error) {
	l := &f.ledger
	l.Lock()
	settings, stale := l.settings.forText(), l.unreported || l.owing() > 0 || len(f.staged) > 0
	l.Unlock()
	if !stale || !f.session.Ambiguous(text) {
		return settings, nil
	}
	// A BEGIN that is kept back changes neither setting.
	if last := len(f.staged) - 1; last < 0 || !f.staged[last].opens() {
		f.mark()
	}
	if err := f.settleEarlier(); err != nil {
		return Settings{}, err
	}
	l.Lock()
	current, mustAsk := l.settings, l.unreported && !l.skipping
	l.Unlock()
	if mustAsk {
		var question exchange
		question.run("SHOW "+settingStrings, "SHOW "+settingEncoding)
		if err := f.ask(&question); err != nil {
			return Settings{}, err
		}
		// After an error the server skips the text.
		if len(question.answers) == 2 {
			current.set(settingStrings, question.answers[0])
			current.set(settingEncoding, question.answers[1])
		}
	}
	return current.forText(), nil
}
