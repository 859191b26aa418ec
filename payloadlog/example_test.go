package payloadlog_test

import (
	"fmt"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// Any gateway can redact what it logs: the zero value is ready to use.
func Example() {
	var redactor payloadlog.Redactor
	for _, payload := range []string{
		`{"user":"ada","dbPassword":"hunter2","max_tokens":1024}`,
		`<Login><User>ada</User><Password>hunter2</Password></Login>`,
		`grant_type=client_credentials&client_secret=hunter2&scope=read`,
		`cannot reach postgres://ada:hunter2@db.example/crm`,
	} {
		fmt.Printf("%s\n", redactor.Redact([]byte(payload)))
	}
	// Output:
	// {"user":"ada","dbPassword":"[REDACTED]","max_tokens":1024}
	// <Login><User>ada</User><Password>[REDACTED]</Password></Login>
	// grant_type=client_credentials&client_secret=[REDACTED]&scope=read
	// cannot reach postgres://[REDACTED]@db.example/crm
}

func ExampleRedactor_Capture() {
	redactor := payloadlog.Redactor{}.With(payloadlog.Rules{
		Fields: []string{"ssn"},
		Values: []string{"the-key-in-use"},
	})
	body := `{"ssn":"078-05-1120","error":"the-key-in-use has expired","trace":"…"}`

	payload := redactor.Capture([]byte(body), 52)
	fmt.Println(payload.Text)
	fmt.Println(payload.Size, payload.Truncated)
	// Output:
	// {"ssn":"[REDACTED]","error":"[REDACTED] has expired"
	// 72 true
}
