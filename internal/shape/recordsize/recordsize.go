// Package recordsize weighs audit records, for whatever bounds the memory that they take.
package recordsize

import "github.com/mcpgov/mcpgov/payloadlog"

// Of counts the text whose length a caller or a downstream decides.
func Of(r *payloadlog.Record) int {
	p := &r.Provenance
	n := length(r.CorrelationID, r.Subject, r.Tool, r.Reason, p.Source, p.RetrievedAt, p.LastUpdated, p.Completeness)
	if c := r.Claims; c != nil {
		n += length(c.Roles...) + length(c.Scopes...) + length(c.Groups...) + length(c.Omitted...) + length(c.Withheld...)
		for name, values := range c.Custom {
			n += len(name) + length(values...)
		}
	}
	if r.Request != nil {
		n += len(r.Request.Text)
	}
	if r.Response != nil {
		n += len(r.Response.Text)
	}
	return n
}

func length(texts ...string) (n int) {
	for _, text := range texts {
		n += len(text)
	}
	return n
}
