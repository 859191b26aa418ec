package payloadlog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// typicalPayload returns about 1 KB of JSON with one secret in it.
func typicalPayload() []byte {
	const order = `{"orderId":"0198c5a2-7b1e-7c3d-9f4a-2b6d8e0f1a3c","status":"shipped","total":119.90,` +
		`"createdAt":"2026-01-15T09:00:00Z","note":"Leave the parcel with the neighbour if nobody is at home."},`
	return []byte(`{"customer":{"name":"Example Person","email":"person@example.test","password":"hunter2",` +
		`"website":"https://example.test/people/42?tab=orders"},"orders":[` +
		strings.TrimSuffix(strings.Repeat(order, 4), ",") +
		`],"max_tokens":1024,"next_page_token":"CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA","completeness":"partial","more":true}`)
}

// BenchmarkCapture measures the work for one call: its arguments and its result.
func BenchmarkCapture(b *testing.B) {
	payload := typicalPayload()
	capture := func(r payloadlog.Redactor) {
		r.Capture(payload, 0)
		r.Capture(payload, 0)
	}
	b.Run("built-in rules", func(b *testing.B) {
		b.SetBytes(2 * int64(len(payload)))
		for b.Loop() {
			capture(payloadlog.Redactor{})
		}
	})
	b.Run("with a credential", func(b *testing.B) {
		b.SetBytes(2 * int64(len(payload)))
		for b.Loop() {
			capture(payloadlog.Redactor{}.With(payloadlog.Rules{Values: []string{"0f8a1c7e5b3d4a69b2c1d0e9f8a7b6c5"}}))
		}
	})
}

// BenchmarkRedactMalformed repeats fragments that tempt a scanner to look ahead
// and start again. The rate should not fall as the size grows.
func BenchmarkRedactMalformed(b *testing.B) {
	for _, fragment := range []string{
		`{"`, `{"a":`, `[`, `<a b="`, `<a `, `<token>`, `a:`, `a=`, `token=a `, `://a:b`, `eyJ-`, `sk-`,
		`-----BEGIN `, `basic `, `%25`, `&amp;`, `\`, `&`,
	} {
		for _, size := range []int{1 << 14, 1 << 20} {
			payload := []byte(strings.Repeat(fragment, size/len(fragment)))
			b.Run(fmt.Sprintf("%s/%d", fragment, size), func(b *testing.B) {
				b.SetBytes(int64(len(payload)))
				for b.Loop() {
					payloadlog.Redactor{}.Redact(payload)
				}
			})
		}
	}
}
