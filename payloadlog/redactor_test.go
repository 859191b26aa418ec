package payloadlog_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const redacted = "[REDACTED]"

// In a case, «…» marks a secret, and ‹…› one that becomes a JSON string.
var (
	secretMark = regexp.MustCompile(`(?s)«.*?»`)
	stringMark = regexp.MustCompile(`(?s)‹.*?›`)
	unmark     = strings.NewReplacer("«", "", "»", "", "‹", "", "›", "")
)

// assertRedacts checks that exactly the marked parts of each case are replaced.
func assertRedacts(t *testing.T, r payloadlog.Redactor, cases ...string) {
	t.Helper()
	for _, c := range cases {
		want := stringMark.ReplaceAllString(secretMark.ReplaceAllString(c, redacted), `"`+redacted+`"`)
		input := []byte(unmark.Replace(c))
		assert.Equal(t, want, string(r.Redact(input)))
		assert.Equal(t, unmark.Replace(c), string(input), "the input was modified")
	}
}

func quote(s string) string {
	b, _ := json.Marshal(s)
	return string(b)
}

func TestJSONKeepsEverythingButItsSecrets(t *testing.T) {
	assertRedacts(t, payloadlog.Redactor{},
		`{"z":9007199254740993,"password":"«hunter2»","a":19.90,"e":"\u00e9"}`,
		"{\n  \"a\": [ {\"b\": {\"API_KEY\" : \"«x»\"} } ]\n}\n",
		`{"credentials":‹{"user":"a","k":["}",1]}›,"pin":‹1234›,"secrets":‹["a","b"]› ,"n":null}`,
		`{"password":"«a»","password":"«b»"}`,
		`{"\u0070ass\u0077ord":"«x»"}`,
		`{"password":"«a\"b\\»","next":"c"}`,
		`{"max_tokens":1024,"next_page_token":"CiAKGjBpNDd2","author":"Ada","required":["password","email"]}`,
		`"password: «x»"`,
		`[1,"a",true]`, `12.50`, ``,
		"\ufeff"+`{"token":‹7›}`,
		`{"token":"«a»"}`+"\n"+`{"token":"«b»","n":1}`,
	)
}

func TestAValueIsSecretIfTheLabelBesideItNamesASecret(t *testing.T) {
	assertRedacts(t, payloadlog.Redactor{},
		`[{"name":"password","value":"«x»"},{"name":"colour","value":"red"}]`,
		`{"value":"«x»","enabled":true,"key":"X-Api-Key"}`,
		`{"Values":‹["x"]›,"HeaderName":"Authorization"}`,
		`{"ParameterKey":"DBPassword","ParameterValue":‹12›}`,
		`{"name":"password","nested":{"value":"kept"}}`,
		`<add key="password" value="«x»"/><add value="«y»" key="token"/><add key="colour" value="red"/>`,
		`<param name="apiKey">«x»</param><param name="colour">red</param>`,
		`<p><Name>password</Name><Value>«x»</Value></p><p><Name>colour</Name><Value>red</Value></p>`,
		"- name: DB_PASSWORD\n  value: «x»\n- name: COLOUR\n  value: red",
		`[{'name': 'password', 'value': '«x»'}, {'name': 'colour', 'value': 'red'}]`,
	)
}

func TestBrokenJSONIsStillRedacted(t *testing.T) {
	assertRedacts(t, payloadlog.Redactor{},
		`{"a":1,"password":"«hunt»`,
		`{"password":"«hunt\»`,
		`{"secret":‹{"a":["b›`,
		`{"note":"{\"password\":\"«hunt»`,
		`{"a":1 "password":"«x»"}`,
		`{"a":oops,"\u0070assword":"«x»","b":2}`,
		`{"a":"say "hi"","token":‹12›,"b":2}`,
		`{"password":"«ab"cd»","b":2}`,
		`{"password":‹two words›,"b":2}`,
		`{password: "«x»", 'token': '«y»', b: 2}`,
		`{"a":1,} "password" : "«x»"`,
		`"password": "«x»"`,
	)
}

func TestAPayloadEscapedInsideAnotherIsRedacted(t *testing.T) {
	assertRedacts(t, payloadlog.Redactor{},
		`{"body":"{\"user\":\"ada\",\"password\":\"«a\\\"b»\"}"}`,
		`{"body":"\u003cpassword\u003e«x»\u003c/password\u003e\ud83d\ude00"}`,
		`{"log":"user: ada\npassword: «x»\nrole: admin"}`,
		`level=error body="{\"password\":\"«x»\"}" status=400`,
		`<body>{&quot;token&quot;:&quot;«x»&quot;,&quot;a&quot;:1}</body>`,
		`<body>&lt;password&gt;«x»&lt;/password&gt;</body>`,
		`data=%7B%22password%22%3A+%22«x»%22%7D&a=1`,
		`next=%2Fcb%3Faccess_token%3D«x»&a=1`,
		`pass%77ord=«x»&a=1`,
	)
}

func TestJSONInsideStringsStaysValidAtEveryLevel(t *testing.T) {
	got := payloadlog.Redactor{}.Redact([]byte(quote(quote(quote(`{"pin":1234,"a":1}`)))))
	assert.Equal(t, quote(quote(quote(`{"pin":"[REDACTED]","a":1}`))), string(got))
}

func TestWhatIsTooDeepToCheckIsHiddenWhole(t *testing.T) {
	escaped := `{"password":"hunter2"}`
	for range 11 {
		escaped = quote(escaped)
	}
	nested := strings.Repeat("[", 5000) + `{"password":"hunter2"}` + strings.Repeat("]", 5000)
	for _, payload := range []string{escaped, nested} {
		got := payloadlog.Redactor{}.Redact([]byte(payload))
		assert.NotContains(t, string(got), "hunter2")
		assert.True(t, json.Valid(got))
	}
}

func TestXMLKeepsEverythingButItsSecrets(t *testing.T) {
	assertRedacts(t, payloadlog.Redactor{},
		`<?xml version="1.0"?><a><User>ada</User><Password>«x &amp; y»</Password><n>1</n></a>`,
		`<wsse:Password Type="urn:text" xmlns:wsse="urn:w">«x»</wsse:Password>`,
		`<login user="ada" api-key='«x>y»' p:secret = "«z»"/>`,
		`<password value="«x»"/><b>kept</b>`,
		`<token>«<![CDATA[a</token>b]]>»</token><b>kept</b>`,
		`<secret>«<secret>a</secret><!-- </secret> --><c>b</c>»</secret><b>kept</b>`,
		`<auth:Login xmlns:auth="urn:a"><author>Ada</author></auth:Login>`,
		`<a><![CDATA[{"password":"«x»"}]]></a>`,
		`<a><![CDATA[password=«x»]]></a>`,
		`<a href="https://x.example/?token=«x»&amp;b=1" c="d">password: «y»</a>`,
		`<password/><password></password><b>kept</b>`,
		`<a><password>«hunt»`,
		`<a password="«hunt»`,
	)
}

func TestFormsAndTextKeepEverythingButTheirSecrets(t *testing.T) {
	assertRedacts(t, payloadlog.Redactor{},
		`user=ada&password=«a%26b+c»&max_tokens=5&pageToken=abc`,
		`user%5Bpassword%5D=«x»&b=1`,
		`user[api][key]=«x»&b=1`,
		`password=&b=1`,
		`GET /v1/items?api_key=«x» HTTP/1.1`,
		`Server=db;Password=«a&b;c d»;User=ada`,
		`token=«x» status=401`,
		"Host: x.example\r\nAuthorization: «Digest user=\"a\", response=\"b\"»\r\nCookie: «a=b; c=d»\r\nAccept: */*",
		"db:\n  password: «|\n    one\n    two»\n  user: ada",
		"db.password = «correct horse»\nuser = ada",
		`Incorrect API key: «x»`,
		`password rejected: too short`,
		`password: "«a b»" was refused`,
		`PASSWORD='«it''s»' next`,
		`'password' => '«x»', 'user' => 'ada'`,
		`at 10:30:00, 1 < 2 and a = b; see https://x.example:8443/a@b`,
	)
}

func TestSecretsAreFoundByShapeUnderAnyName(t *testing.T) {
	// Assembled here so that secret scanners do not take this file for a leak.
	body := strings.Repeat("aB3", 12)
	pem := func(edge string) string { return "-----" + edge + " RSA PRIVATE KEY-----" }
	cases := []string{
		`sent Bearer «abc.DEF-123==».`,
		`sent basic «` + base64.StdEncoding.EncodeToString([]byte("ada:pw")) + `» twice`,
		`got «eyJ` + body + `.eyJ` + body + `.a-b_c».`,
		"key «" + pem("BEGIN") + "\nMIIE\n" + pem("END") + "» end",
		"key «" + pem("BEGIN") + "\nMIIE»",
		`https://«ada:p@ss»@x.example/a`,
		`redis://«:pa/ss»@x.example`,
		`my«mcpgov_` + strings.Repeat("0f", 32) + `» failed`,
		`bearer token missing; basic plan; sk-learn-is-a-library; task-1234567890123456; ASIAN; eyJwYWdlIjoyfQ==`,
		"-----BEGIN CERTIFICATE-----\nMIIE\n-----END CERTIFICATE-----",
	}
	for _, prefix := range []string{"sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "AKIA", "AIza"} {
		cases = append(cases, "used «"+prefix+body+"» today")
	}
	for _, c := range cases {
		assertRedacts(t, payloadlog.Redactor{}, c, `{"note":`+quote(c)+`}`, `<note>`+c)
	}
	assertRedacts(t, payloadlog.Redactor{}, `{"«ghp_`+body+`»":1}`)
}

func TestTheCredentialInUseIsFoundHoweverItIsEncoded(t *testing.T) {
	for _, value := range []string{"plainvalue", `p@ss "w/o+rd"<é>&`, `a%41\n&amp;?>~?>~ "z"`} {
		r := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{"", value}})
		for _, spelling := range []string{
			value,
			strings.TrimSuffix(quote(value)[1:], `"`),
			url.QueryEscape(value),
			url.PathEscape(value),
			regexp.MustCompile(`%..`).ReplaceAllStringFunc(url.QueryEscape(value), strings.ToLower),
			html.EscapeString(value),
			base64.StdEncoding.EncodeToString([]byte(value)),
			base64.RawURLEncoding.EncodeToString([]byte(value)),
			base64.StdEncoding.EncodeToString([]byte("a:" + value + "!")),
			base64.StdEncoding.EncodeToString([]byte("ada:" + value)),
		} {
			text := "saw («" + spelling + "») here"
			assertRedacts(t, r, text, `{"error":`+quote(text)+`}`)
		}
	}
}

func TestAddedRulesKeepJSONValid(t *testing.T) {
	r := payloadlog.Redactor{}.With(payloadlog.Rules{
		Fields:   []string{"ssn"},
		Patterns: []*regexp.Regexp{regexp.MustCompile(`\b4\d{15}\b`), regexp.MustCompile(`^EMP-\d+$`), regexp.MustCompile(`q*`), nil},
		Values:   []string{"867530", `","`},
	})
	assertRedacts(t, r,
		`{"a":‹4111111111111111›,"b":"card «4111111111111111»","c":"«EMP-7»","d":‹18675309›,"SSN":‹1›}`,
		`card «4111111111111111», ssn: «1»`,
	)
}

func TestWithLeavesTheOriginalAndItsOtherCopiesAlone(t *testing.T) {
	base := payloadlog.Redactor{}.With(payloadlog.Rules{Fields: []string{"a", "b", "c"}})
	left := base.With(payloadlog.Rules{Fields: []string{"left"}})
	right := base.With(payloadlog.Rules{Fields: []string{"right"}})

	assertRedacts(t, base, `a=«1»&left=2&right=3`)
	assertRedacts(t, left, `a=«1»&left=«2»&right=3`)
	assertRedacts(t, right, `a=«1»&left=2&right=«3»`)
}

func TestPrintingARedactorShowsNoCredential(t *testing.T) {
	r := payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{"hunter2"}})
	require.Regexp(t, `^\{added:0x[0-9a-f]+\}$`, fmt.Sprintf("%+v", r))
}
