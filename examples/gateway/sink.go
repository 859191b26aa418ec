package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// sinkAuthorization is the variable that holds the Authorization header for -audit-sink.
const sinkAuthorization = "MCPGOV_AUDIT_SINK_AUTHORIZATION"

// An httpSink posts audit records as NDJSON. The library does the batching and the retrying.
type httpSink struct {
	url, authorization string
	client             *http.Client
}

// auditSinks returns the sink that -audit-sink names, if any, and a function that closes its connections.
func auditSinks(address string, getenv func(string) string) (sinks map[string]payloadlog.Sink, closeIdle func(), err error) {
	if address == "" {
		return nil, func() {}, nil
	}
	sink := httpSink{url: address, client: newServiceClient()}
	sink.authorization, err = readToken(getenv, sinkAuthorization)
	return map[string]payloadlog.Sink{"http": sink}, sink.client.CloseIdleConnections, err
}

// Send implements [payloadlog.Sink]. No error holds the URL, which may have a key in it.
func (s httpSink) Send(ctx context.Context, records []payloadlog.Record) error {
	var body bytes.Buffer
	if err := writeRecordLines(&body, records); err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, &body)
	if err != nil {
		return errors.Unwrap(err)
	}
	req.Header.Set("Content-Type", "application/x-ndjson")
	if s.authorization != "" {
		req.Header.Set("Authorization", s.authorization)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10) // That lets the connection be used again.
	switch status := resp.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with status %d", payloadlog.ErrRejected, status)
	}
	return fmt.Errorf("it answered with status %d", resp.StatusCode)
}

// writeRecordLines writes each record as a line of JSON.
func writeRecordLines(w io.Writer, records []payloadlog.Record) error {
	lines := json.NewEncoder(w)
	for _, r := range records {
		if err := lines.Encode(r); err != nil {
			return err
		}
	}
	return nil
}
