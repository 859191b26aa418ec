package payloadlog_test

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// planted marks both ends of a secret whose middle the fuzzer chooses.
const planted = "QXZZXQ"

// nest puts a payload inside others, one for each of up to three bytes.
func nest(payload string, layers []byte) string {
	for _, layer := range layers[:min(len(layers), 3)] {
		switch layer % 3 {
		case 0:
			payload = `{"body":` + quote(payload) + `}`
		case 1:
			payload = `<body>` + html.EscapeString(payload) + `</body>`
		case 2:
			payload = `a=1&body=` + url.QueryEscape(payload)
		}
	}
	return payload
}

func FuzzASecretFieldIsRedactedWhateverItHoldsAndWhateverStandsBesideIt(f *testing.F) {
	for format := range byte(4) {
		f.Add(`"'\<&> %+,;=}]`, `</a> "token":"`, format, []byte{})
		f.Add(`"'`, `\n":"`, format, []byte{0, 1, 1})
		f.Add(`%22,`, "", format, []byte{0, 1, 1})
		f.Add(`%22,`, "", format, []byte{1})
		f.Add("é\n]]>", `<![CDATA[ \`, format, []byte{0, 1, 2})
	}
	f.Fuzz(func(t *testing.T, middle, beside string, format byte, layers []byte) {
		if strings.ContainsAny(beside, secretLetters) {
			return
		}
		secret := planted + middle + planted
		payload := nest([]string{
			`{"a":` + quote(beside) + `,"password":` + quote(secret) + `}`,
			`<r><a>` + html.EscapeString(beside) + `</a><password>` + html.EscapeString(secret) + `</password></r>`,
			`<r a="` + html.EscapeString(beside) + `" password="` + html.EscapeString(secret) + `"/>`,
			`a=` + url.QueryEscape(beside) + `&password=` + url.QueryEscape(secret),
		}[format%4], layers)

		got := payloadlog.Redactor{}.Redact([]byte(payload))
		require.NotContains(t, string(got), planted, "from %s", payload)
		if json.Valid([]byte(payload)) {
			require.True(t, json.Valid(got), "no longer JSON: %s", got)
		}
	})
}

func FuzzTheCredentialInUseIsRedactedInEverySpelling(f *testing.F) {
	f.Add("a+b/c=", "the key ", []byte{})
	f.Add(`"<&> %41\n é`, "user:", []byte{2, 0, 1})
	f.Fuzz(func(t *testing.T, middle, before string, layers []byte) {
		if strings.ContainsAny(before, secretLetters) || !utf8.ValidString(middle) {
			return
		}
		secret := planted + middle + planted
		r := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{secret}})

		payload := nest(before+secret, layers)
		require.NotContains(t, string(r.Redact([]byte(payload))), planted, "from %s", payload)

		encoded := base64.StdEncoding.EncodeToString([]byte(before + secret))
		require.Equal(t, "saw [REDACTED]", strings.TrimRight(string(r.Redact([]byte("saw "+encoded))), "="), "from %s", encoded)
	})
}
