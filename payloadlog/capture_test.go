package payloadlog_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestCaptureCutsOnACharacterBoundaryAndKeepsTheOriginalSize(t *testing.T) {
	var r payloadlog.Redactor
	for limit, want := range map[int]string{1: "", 2: "é", 4: "é", 5: "é€", 8: "é€", 9: "é€😀"} {
		assert.Equal(t, payloadlog.Payload{Text: want, Size: 9, Truncated: limit < 9}, r.Capture([]byte("é€😀"), limit))
	}
}

func TestCaptureAppliesTheLimitToTheRedactedText(t *testing.T) {
	var r payloadlog.Redactor
	assert.Equal(t, payloadlog.Payload{Text: "token=[REDACTED]", Size: 106}, r.Capture([]byte("token="+strings.Repeat("x", 100)), 20))
	assert.Equal(t, payloadlog.Payload{Text: "token=[R", Size: 7, Truncated: true}, r.Capture([]byte("token=x"), 8))
}

func TestCaptureWithNoLimitUsesTheDefault(t *testing.T) {
	got := payloadlog.Redactor{}.Capture(bytes.Repeat([]byte("x"), 524289), 0)
	assert.Len(t, got.Text, 524288)
	assert.True(t, got.Truncated)
}

func TestCaptureOfBinaryDataIsValidUTF8(t *testing.T) {
	assert.Equal(t, payloadlog.Payload{Text: "a\uFFFDb", Size: 4}, payloadlog.Redactor{}.Capture([]byte("a\xff\xfeb"), 0))
}

func TestANegativeLimitIsRefused(t *testing.T) {
	require.NoError(t, payloadlog.Config{}.Validate())
	var problems problem.List
	require.ErrorAs(t, payloadlog.Config{MaxBytes: -1}.Validate(), &problems)
	assert.Equal(t, "maxBytes", problems[0].Path)
}

func TestAnUnknownOutcomeIsRefusedWithTheKnownOnes(t *testing.T) {
	require.NoError(t, payloadlog.OutcomeCanceled.Validate())
	require.NoError(t, payloadlog.Outcome("").Validate())
	assert.EqualError(t, payloadlog.Outcome("OK").Validate(),
		`"OK" is not an outcome; use one of [ok unknown-tool denied quarantined throttled invalid blocked pending failed canceled unknown input-required]`)
}

// Secrets are spelled with letters that occur nowhere else in a payload, so one
// such letter in a capture is a part of a secret that survived.
const secretLetters = "QXZ"

func TestNoPartOfAPlantedSecretSurvivesWhateverTheLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	letters := func(n int) (s string) {
		for range n {
			s += pick(strings.Split(secretLetters, "")...)
		}
		return s
	}
	wrappers := []func(string) string{
		func(s string) string { return `{"a":[1.50,{"body":` + quote(s) + `}],"b":"é"}` },
		func(s string) string { return `<a b="c"><body>` + html.EscapeString(s) + `</body></a>` },
		func(s string) string { return `<a body="` + html.EscapeString(s) + `"/>` },
		func(s string) string { return `a=1&body=` + url.QueryEscape(s) + `&b=2` },
		func(s string) string { return "failed with\n" + s + "\nretrying" },
	}

	for range 4000 {
		name := pick("password", "dbPassword", "Api-Key", "client_secret", "ACCESS_TOKEN", "ssn")
		secret := letters(3) + pick("", " ", `"`, `'`, `\`, "&", "<", "é", "%", "+", "}", ",", ";", "=", ":", "/") + letters(5)
		r := payloadlog.Redactor{}.With(payloadlog.Rules{Fields: []string{"ssn"}})
		payload := pick(
			fmt.Sprintf(`{"a":1,%q:%s,"b":2}`, name, quote(secret)),
			fmt.Sprintf(`{%q:{"a":[%s]}}`, name, quote(secret)),
			fmt.Sprintf(`{"name":%q,"value":%s}`, name, quote(secret)),
			fmt.Sprintf(`<p:%s>%s</p:%[1]s>`, name, html.EscapeString(secret)),
			fmt.Sprintf(`<%s><![CDATA[%s]]></%[1]s>`, name, secret),
			fmt.Sprintf(`<a %s="%s"/>`, name, html.EscapeString(secret)),
			fmt.Sprintf(`a=1&%s=%s&b=2`, name, url.QueryEscape(secret)),
			fmt.Sprintf("a: 1\n%s: %s\nb: 2", name, secret),
			"sent Bearer "+letters(20),
			"used ghp_"+letters(36),
			"at https://ada:"+url.QueryEscape(secret)+"@example.test/",
			"",
		)
		if payload == "" {
			payload, r = "saw "+secret+" here", r.With(payloadlog.Rules{Values: []string{secret}})
		}
		for range random.IntN(4) {
			payload = wrappers[random.IntN(len(wrappers))](payload)
		}

		whole := r.Capture([]byte(payload), 0).Text
		require.False(t, strings.ContainsAny(whole, secretLetters), "%s\nbecame\n%s", payload, whole)
		require.Contains(t, whole, redacted)

		limit := 1 + random.IntN(len(payload))
		cut := r.Capture([]byte(payload), limit).Text
		require.True(t, strings.HasPrefix(whole, cut) && len(cut) <= limit, "%s\ncut at %d became\n%s", payload, limit, cut)
	}
}

func FuzzCapture(f *testing.F) {
	for _, seed := range []string{
		`{"password":{"a":[1]},"value":2,"name":"token","s":"{\"pin\":1,\"u\":\"\ud83d\ude00 hunter2\"}"}`,
		`<a token='x'><Password><![CDATA[y]]></Password>&lt;pin&#62;</a>`,
		"a=1&pass%77ord=x+y\nAPI key: z\n  more\nBearer abc123 eyJa.b.c x://u:p/q@h -----BEGIN PRIVATE KEY-----",
		`["password: x", "\\", 1e234, "mcpgov_0123456789", "aHVudGVyMg=="]`,
	} {
		f.Add([]byte(seed), 40)
	}
	r := payloadlog.Redactor{}.With(payloadlog.Rules{
		Fields:   []string{"ssn"},
		Patterns: []*regexp.Regexp{regexp.MustCompile(`\d{3}|"x`)},
		Values:   []string{"hunter2"},
	})
	f.Fuzz(func(t *testing.T, data []byte, limit int) {
		original := string(data)
		got := r.Redact(data)
		require.Equal(t, original, string(data), "the input was modified")
		require.NotContains(t, string(got), "hunter2")
		if json.Valid(data) {
			require.True(t, json.Valid(got), "no longer JSON: %s", got)
		}

		payload := r.Capture(data, limit)
		require.True(t, utf8.ValidString(payload.Text))
		require.Equal(t, len(data), payload.Size)
		if limit > 0 {
			require.LessOrEqual(t, len(payload.Text), limit)
		}
	})
}
