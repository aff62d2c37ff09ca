package sqltext

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
)

// Encoding is a client encoding. The zero value is UTF-8.
type Encoding uint8

type charset struct {
	name string
	// table is nil where no decoder exists; such characters read as U+FFFD.
	table encoding.Encoding
	// width is the length of the character that starts with a byte above 0x7F,
	// by the server's rule. It is nil for a single-byte encoding.
	width func(text []byte) int
}

func twoBytes([]byte) int { return 2 }

func shiftJISWidth(text []byte) int {
	if 0xA1 <= text[0] && text[0] <= 0xDF {
		return 1
	}
	return 2
}

func eucWidth(text []byte) int {
	if text[0] == 0x8F {
		return 3
	}
	return 2
}

func gb18030Width(text []byte) int {
	if digitValue(byteAt(text, 1)) < 10 {
		return 4
	}
	return 2
}

const shiftJIS2004 = "SHIFT_JIS_2004"

var charsets = []charset{
	{name: "UTF8"},
	{"SJIS", japanese.ShiftJIS, shiftJISWidth},
	{shiftJIS2004, japanese.ShiftJIS, shiftJISWidth},
	{"EUC_JP", japanese.EUCJP, eucWidth},
	{"EUC_JIS_2004", japanese.EUCJP, eucWidth},
	{"BIG5", traditionalchinese.Big5, twoBytes},
	{"GBK", simplifiedchinese.GBK, twoBytes},
	{"EUC_CN", simplifiedchinese.GBK, twoBytes},
	{"GB18030", simplifiedchinese.GB18030, gb18030Width},
	{"UHC", korean.EUCKR, twoBytes},
	{"EUC_KR", korean.EUCKR, twoBytes},
	{"JOHAB", nil, eucWidth},
	{name: "EUC_TW"}, {name: "MULE_INTERNAL"}, // every byte of their characters is above 0x7F
	{"LATIN1", charmap.ISO8859_1, nil}, {"LATIN2", charmap.ISO8859_2, nil},
	{"LATIN3", charmap.ISO8859_3, nil}, {"LATIN4", charmap.ISO8859_4, nil},
	{"LATIN5", charmap.ISO8859_9, nil}, {"LATIN6", charmap.ISO8859_10, nil},
	{"LATIN7", charmap.ISO8859_13, nil}, {"LATIN8", charmap.ISO8859_14, nil},
	{"LATIN9", charmap.ISO8859_15, nil}, {"LATIN10", charmap.ISO8859_16, nil},
	{"ISO_8859_5", charmap.ISO8859_5, nil}, {"ISO_8859_6", charmap.ISO8859_6, nil},
	{"ISO_8859_7", charmap.ISO8859_7, nil}, {"ISO_8859_8", charmap.ISO8859_8, nil},
	{"KOI8R", charmap.KOI8R, nil}, {"KOI8U", charmap.KOI8U, nil},
	{"WIN866", charmap.CodePage866, nil}, {"WIN874", charmap.Windows874, nil},
	{"WIN1250", charmap.Windows1250, nil}, {"WIN1251", charmap.Windows1251, nil},
	{"WIN1252", charmap.Windows1252, nil}, {"WIN1253", charmap.Windows1253, nil},
	{"WIN1254", charmap.Windows1254, nil}, {"WIN1255", charmap.Windows1255, nil},
	{"WIN1256", charmap.Windows1256, nil}, {"WIN1257", charmap.Windows1257, nil},
	{"WIN1258", charmap.Windows1258, nil},
}

// EncodingNamed returns the encoding that a server reports under name, or
// false for one that it does not know.
func EncodingNamed(name string) (Encoding, bool) {
	// SQL_ASCII text is not converted, so the server reads it byte by byte as we read UTF-8.
	if name == "UTF8" || name == "SQL_ASCII" || name == "UNICODE" {
		return 0, true
	}
	i := slices.IndexFunc(charsets, func(c charset) bool { return c.name == name })
	return Encoding(max(i, 0)), i >= 0
}

// Decode returns text in UTF-8: text itself if nothing has to change, or else
// a copy in *buffer. The server converts before it lexes, so a second byte that
// looks like a backslash or a letter is neither.
func (e Encoding) Decode(buffer *[]byte, text []byte) []byte {
	if e == 0 || isASCII(text) {
		return text
	}
	*buffer = charsets[e].appendDecoded((*buffer)[:0], text)
	return *buffer
}

// Span returns how many bytes of text [Encoding.Decode] turns into its first n
// characters. The encoding must not be UTF-8.
func (e Encoding) Span(text []byte, n int) (size int) {
	for width := charsets[e].width; n > 0 && size < len(text); n-- {
		if text[size] < utf8.RuneSelf || width == nil {
			size++
		} else {
			size += width(text[size:])
		}
	}
	return min(size, len(text))
}

func (c *charset) appendDecoded(dst, text []byte) []byte {
	var decoder *encoding.Decoder
	if c.table != nil {
		decoder = c.table.NewDecoder()
	}
	room := make([]byte, 4*utf8.UTFMax)
	for len(text) > 0 {
		if text[0] < utf8.RuneSelf {
			dst, text = append(dst, text[0]), text[1:]
			continue
		}
		size := 1
		if c.width != nil {
			size = min(c.width(text), len(text))
		}
		dst = utf8.AppendRune(dst, c.decodeCharacter(decoder, room, text[:size]))
		text = text[size:]
	}
	return dst
}

func (c *charset) decodeCharacter(decoder *encoding.Decoder, room, character []byte) rune {
	// The only characters that the server converts to ASCII.
	if c.name == shiftJIS2004 {
		switch string(character) {
		case "\x81\x5f":
			return '\\'
		case "\x81\xb0":
			return '~'
		}
	}
	if decoder == nil {
		return utf8.RuneError
	}
	n, _, _ := decoder.Transform(room, character, true)
	if r, _ := utf8.DecodeRune(room[:n]); r >= utf8.RuneSelf {
		return r
	}
	return utf8.RuneError
}

// DependsOnDialect reports whether some [Dialect] could read text differently
// from another.
func DependsOnDialect(text []byte) bool {
	return bytes.IndexByte(text, '\\') >= 0 || !isASCII(text)
}
