package proxy

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"
	"github.com/xdg-go/stringprep"
	"golang.org/x/text/unicode/norm"
)

const (
	scramPlain = "SCRAM-SHA-256"
	scramPlus  = "SCRAM-SHA-256-PLUS"
)

// challenge is the server's first Authentication message.
type challenge struct {
	method uint32
	data   []byte
}

func (c challenge) offers(mechanism string) bool {
	return c.method == pgproto3.AuthTypeSASL && bytes.Contains(append([]byte{0}, c.data...), []byte("\x00"+mechanism+"\x00"))
}

// wantsPassword is false for such methods as GSSAPI and OAuth.
func (c challenge) wantsPassword() bool {
	return c.offers(scramPlain) || c.offers(scramPlus) || c.method == pgproto3.AuthTypeMD5Password || c.method == pgproto3.AuthTypeCleartextPassword
}

// errTurnedAway means that the server has sent an error in place of its next step. It is left unread.
var errTurnedAway = errors.New("the server refused the login")

// answerWith logs in to the server with a client's password, up to the verdict, which it leaves unread.
func (c challenge) answerWith(server *link, user, password string) error {
	switch c.method {
	case pgproto3.AuthTypeSASL:
		return c.scram(server, password)
	case pgproto3.AuthTypeMD5Password:
		password = fmt.Sprintf("md5%x", md5.Sum(fmt.Appendf(nil, "%x%s", md5.Sum([]byte(password+user)), c.data)))
	}
	return server.write(encode(nil, &pgproto3.PasswordMessage{Password: password}))
}

// prepared is SASLprep as the server does it, which departs from the RFC: it checks
// before it normalizes, and takes a password that fails as it stands.
func prepared(password string) string {
	mapped := strings.Map(func(r rune) rune {
		if stringprep.TableC1_2.Contains(r) {
			return ' '
		}
		if _, dropped := stringprep.TableB1.Map(r); dropped || r == '\u1806' { // which the library's table lacks
			return -1
		}
		return r
	}, password)
	checks := stringprep.Profile{Prohibits: stringprep.SASLprep.Prohibits, CheckBiDi: true}
	if _, err := checks.Prepare(mapped); err != nil || mapped == "" {
		return password
	}
	return norm.NFKC.String(mapped)
}

// scram succeeds only if the server has shown that it knows the password too.
func (c challenge) scram(server *link, password string) error {
	client, _ := scram.SHA256.NewClientUnprepped("", prepared(password), "") // it cannot fail
	client.WithMinIterations(1)                                              // scram_iterations is the server's choice
	mechanism, talk := scramPlain, client.NewConversation()
	if state, secure := server.tlsState(); secure && !c.offers(scramPlus) {
		talk = client.NewConversationAdvertisingChannelBinding() // so that the server notices if its offer was removed
	} else if binding, err := scram.NewTLSServerEndpointBinding(&state); err == nil {
		mechanism, talk = scramPlus, client.NewConversationWithChannelBinding(binding)
	}

	step := func(ours pgproto3.Message, next uint32) (string, error) {
		if err := server.write(encode(nil, ours)); err != nil {
			return "", err
		}
		if kind, err := server.peek(1); err == nil && kind[0] == msgError {
			return "", errTurnedAway
		}
		theirs, err := server.takeMessage()
		if err != nil {
			return "", err
		}
		if theirs[0] != msgAuthentication || len(theirs) < headerSize+4 || binary.BigEndian.Uint32(theirs[headerSize:]) != next {
			return "", errors.New("it broke off the SCRAM exchange")
		}
		return talk.Step(string(theirs[headerSize+4:]))
	}
	first, _ := talk.Step("") // the first step cannot fail
	proof, err := step(&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(first)}, pgproto3.AuthTypeSASLContinue)
	if err == nil {
		_, err = step(&pgproto3.SASLResponse{Data: []byte(proof)}, pgproto3.AuthTypeSASLFinal)
	}
	return err
}
