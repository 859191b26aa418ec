package payloadlog_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// knowing returns a redactor that has seen the secrets of a payload.
func knowing(payload string) payloadlog.Redactor {
	r := payloadlog.Redactor{}.With(payloadlog.Rules{Fields: []string{"ssn"}, Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP-\d+`)}})
	return payloadlog.Redactor{}.With(payloadlog.Rules{Values: slices.Collect(r.Find([]byte(payload)))})
}

func TestASecretThatIsFoundInOnePayloadIsRedactedInAnother(t *testing.T) {
	for payload, other := range map[string]string{
		`{"password":"hunter2","user":"ada"}`:                          `{"input":"«hunter2»","user":"ada"}`,
		`{"password":" hunter2\n"}`:                                    `saw «hunter2».`,
		`{"pin":123456}`:                                               `{"a":‹123456›,"b":"is «123456»","c":‹123456.0›}`,
		`{"ssn":"078-05-1120"}`:                                        `[["«078-05-1120»"]]`,
		`{"note":"for EMP-77"}`:                                        `for «EMP-77»`,
		`{"credentials":{"a":["first",{"b":20202}],"c":true}}`:         `{"a":"«first»","b":‹20202›,"c":true}`,
		`{"credentials":"{\"inner\":\"hunter2\"}"}`:                    `inner «hunter2»`,
		`{"hasPassword":true,"token":null,"pin":""}`:                   `{"a":true,"b":null,"c":""}`,
		`[{"value":"hunter2","name":"password"}]`:                      `value «hunter2»`,
		`{"Authorization":"Bearer abc123xyz"}`:                         `Bearer is not «abc123xyz»`,
		`{"connectionString":"Server=db;Password=hunter2;User=ada"}`:   `ada gave «hunter2»`,
		`{"link":"https://ada:hunter2@example.com/"}`:                  `ada gave «hunter2»`,
		`{"body":"{\"token\":\"hunter2\"}"}`:                           `body «hunter2»`,
		`<a><Password><![CDATA[hun<ter2]]></Password></a>`:             `«hun<ter2»`,
		`<Credentials><u>first</u><p x="y">second</p></Credentials>`:   `u «first», p «second»`,
		`{"password":"[REDACTED]","token":"` + planted + `","a":"ok"}`: `{"a":"ok «` + planted + `»"}`,
	} {
		assertRedacts(t, knowing(payload), other)
	}
}

func FuzzASecretThatIsFoundIsRedactedInEverySpelling(f *testing.F) {
	for format := range byte(3) {
		f.Add(`"'\<&> %41+,;=}]é`, format, []byte{}, []byte{2, 0})
		f.Add(`&lt;"`, format, []byte{}, []byte{})
		f.Add("a+b/c=\n", format, []byte{0, 1}, []byte{1})
	}
	f.Fuzz(func(t *testing.T, middle string, format byte, layers, otherLayers []byte) {
		secret := planted + strings.ToValidUTF8(middle, "") + planted
		r := knowing(nest([]string{
			`{"password":` + quote(secret) + `}`,
			`<password>` + html.EscapeString(secret) + `</password>`,
			`password=` + url.QueryEscape(secret),
		}[format%3], layers))

		payload := nest("saw "+secret, otherLayers)
		require.NotContains(t, string(r.Redact([]byte(payload))), planted, "from %s", payload)
		encoded := base64.StdEncoding.EncodeToString([]byte("ada:" + secret))
		require.Equal(t, "saw [REDACTED]", string(r.Redact([]byte("saw "+encoded))))
	})
}

func TestAShortSecretIsRedactedOnlyWhereItStandsAlone(t *testing.T) {
	for secret, text := range map[string]string{
		"a":    `{"a":"«a»","name":"banana","id":"a-7","said":"saw '«a»' in ?x=«a»&y=«YQ»=="}`,
		"12":   `{"input":‹12›,"date":"2026-12-30","price":12.5,"n":112,"said":"not «12»."}`,
		"123":  `{"input":"«123»","order":91234,"said":"x%3D«123»\n«123»-"}`,
		"pass": `{"said":"the password «pass» does not pass1"}`,
		`"`:    `{"said":"a «\"» b"}`,
	} {
		assertRedacts(t, payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{secret}}), text)
	}
}

func TestTheBeginningOfALongValueIsRedactedWithoutItsEnd(t *testing.T) {
	long := strings.Repeat("secret! ", 20)
	r := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{long}})
	assertRedacts(t, r, "saw «"+long[:100]+"»… (cut)")
}

func TestValuesThatOverlapOrBeginAlikeAreAllRedacted(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		b := make([]byte, length)
		for i := range b {
			b[i] = "!?"[random.IntN(2)]
		}
		return string(b)
	}
	for range 500 {
		var values []string
		for range 1 + random.IntN(8) {
			values = append(values, word(5+random.IntN(6)))
		}
		text := word(60)
		masked := []byte(text)
		for i := range text {
			for _, value := range values {
				if strings.HasPrefix(text[i:], value) {
					copy(masked[i:], strings.Repeat("#", len(value)))
				}
			}
		}
		want := regexp.MustCompile(`#+`).ReplaceAllString(string(masked), "[REDACTED]")
		require.Equal(t, want, string(payloadlog.Redactor{}.With(payloadlog.Rules{Values: values}).Redact([]byte(text))), "%q in %s", values, text)
	}
}

func TestThousandsOfSecretsAreEachRedactedWhereTheyAreRepeated(t *testing.T) {
	items := make([]map[string]string, 5000)
	for i := range items {
		items[i] = map[string]string{"token": fmt.Sprintf("hush-%06d", i), "link": fmt.Sprintf("/by/hush-%06d", i)}
	}
	payload, err := json.Marshal(items)
	require.NoError(t, err)
	got := string(knowing(string(payload)).Redact(payload))
	assert.Equal(t, len(items), strings.Count(got, `{"link":"/by/[REDACTED]","token":"[REDACTED]"}`))
}
