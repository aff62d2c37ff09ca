package proxy

// serverSettings are the parameters that the server last reported.
type serverSettings struct {
	clientEncoding, serverEncoding string
	backslashEscapes               bool
}

const (
	settingStrings  = "standard_conforming_strings"
	settingEncoding = "client_encoding"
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
	case "server_encoding":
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
func (c *conn) settingsFor(text []byte) (Settings, error) {
	c.mu.Lock()
	settings, stale := c.settings.forText(), c.unreported || c.owing() > 0 || len(c.staged) > 0
	c.mu.Unlock()
	if !stale || !c.session.Ambiguous(text) {
		return settings, nil
	}
	c.mark()
	if err := c.settleEarlier(); err != nil {
		return Settings{}, err
	}
	c.mu.Lock()
	current, mustAsk := c.settings, c.unreported && !c.skipping
	c.mu.Unlock()
	if mustAsk {
		var question exchange
		question.run([]byte("SHOW "+settingStrings), nil, nil)
		question.run([]byte("SHOW "+settingEncoding), nil, nil)
		question.closePrivate()
		if err := c.ask(&question); err != nil {
			return Settings{}, err
		}
		if len(question.answers) != 2 {
			return Settings{}, refusef(codeProtocolViolation, "the server would not say how it reads strings: SHOW failed with SQLSTATE %s", question.errorCode)
		}
		current.set(settingStrings, question.answers[0])
		current.set(settingEncoding, question.answers[1])
	}
	return current.forText(), nil
}
