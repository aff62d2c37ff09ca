package proxy

import (
	"bytes"
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	headerSize = 5
	// The server's own limits on the length field: PQ_SMALL_MESSAGE_LIMIT,
	// PQ_LARGE_MESSAGE_LIMIT and PG_MAX_AUTH_TOKEN_LENGTH.
	maxSmallMessage = 10000
	maxLargeMessage = 1<<30 - 2
	maxAuthMessage  = 65535
	// maxName is NAMEDATALEN-1: the server compares no more of a name.
	maxName = 63
)

// Messages from a client.
const (
	msgQuery        = 'Q'
	msgParse        = 'P'
	msgBind         = 'B'
	msgDescribe     = 'D'
	msgExecute      = 'E'
	msgClose        = 'C'
	msgFlush        = 'H'
	msgSync         = 'S'
	msgFunctionCall = 'F'
	msgCopyData     = 'd'
	msgCopyDone     = 'c'
	msgCopyFail     = 'f'
	msgPassword     = 'p'
	msgTerminate    = 'X'
)

// Messages from the server.
const (
	msgAuthentication   = 'R'
	msgBackendKeyData   = 'K'
	msgNegotiateVersion = 'v'
	msgParameterStatus  = 'S'
	msgReadyForQuery    = 'Z'
	msgError            = 'E'
	msgNotification     = 'A'
	msgParseComplete    = '1'
	msgBindComplete     = '2'
	msgCloseComplete    = '3'
	msgParameterTypes   = 't'
	msgRowDescription   = 'T'
	msgNoData           = 'n'
	msgDataRow          = 'D'
	msgCommandComplete  = 'C'
	msgEmptyQuery       = 'I'
	msgPortalSuspended  = 's'
	msgCopyInResponse   = 'G'
	msgCopyOutResponse  = 'H'
	msgNotice           = 'N'
)

// The transaction status in ReadyForQuery.
const (
	statusIdle    = 'I'
	statusInBlock = 'T'
	statusFailed  = 'E'
)

var flushMessage = []byte{msgFlush, 0, 0, 0, 4}

// messageSize returns the size, header included, of the message that data
// starts with. It is below headerSize if the length field is impossible.
func messageSize(data []byte) int {
	return 1 + int(int32(binary.BigEndian.Uint32(data[1:headerSize])))
}

// wholeRows returns the size of the complete rows that data starts with.
func wholeRows(data []byte) int {
	rest := data
	for len(rest) >= headerSize && isRow(rest[0]) {
		size := messageSize(rest)
		if size < headerSize || size > len(rest) {
			break
		}
		rest = rest[size:]
	}
	return len(data) - len(rest)
}

func isRow(kind byte) bool { return kind == msgDataRow || kind == msgCopyData }

// cutString splits data after its first NUL-terminated string.
func cutString(data []byte) (text, rest []byte, ok bool) {
	end := bytes.IndexByte(data, 0)
	if end < 0 {
		return nil, nil, false
	}
	return data[:end:end], data[end+1:], true
}

// cutName is cutString for the name of a statement or portal.
func cutName(data []byte) (name, rest []byte, ok bool) {
	name, rest, ok = cutString(data)
	return name[:min(len(name), maxName)], rest, ok
}

// encode appends messages that we built.
func encode(dst []byte, messages ...pgproto3.Message) []byte {
	for _, message := range messages {
		var err error
		if dst, err = message.Encode(dst); err != nil {
			panic(err) // only for a body of 1 GiB, which no caller builds
		}
	}
	return dst
}

// appendMessage appends a message whose body is the given parts.
func appendMessage(dst []byte, kind byte, parts ...[]byte) []byte {
	start := len(dst)
	dst = append(dst, kind, 0, 0, 0, 0)
	for _, part := range parts {
		dst = append(dst, part...)
	}
	binary.BigEndian.PutUint32(dst[start+1:], uint32(len(dst)-start-1))
	return dst
}

// errorFields returns the SQLSTATE in the start of an ErrorResponse's body, and
// whether the error ends the session.
func errorFields(body []byte) (code string, fatal bool) {
	for len(body) > 0 && body[0] != 0 {
		value, rest, ok := cutString(body[1:])
		if !ok {
			break
		}
		switch body[0] {
		case 'S', 'V':
			fatal = fatal || string(value) == "FATAL" || string(value) == "PANIC"
		case 'C':
			code = string(value)
		}
		body = rest
	}
	return code, fatal
}

// taggedRows returns the number that ends a command tag, or 0.
func taggedRows(body []byte) (rows int64) {
	tag, _, _ := cutString(body)
	for _, b := range tag[bytes.LastIndexByte(tag, ' ')+1:] {
		if b < '0' || b > '9' {
			return 0
		}
		rows = rows*10 + int64(b-'0')
	}
	return rows
}
