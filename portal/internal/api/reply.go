package api

import (
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// The media types of bodies.
const (
	jsonType    = "application/json"
	yamlType    = "application/yaml"
	problemType = "application/problem+json"
)

// reply writes what a handler returned.
func reply(w http.ResponseWriter, status int, out any) error {
	switch out := out.(type) {
	case noContent:
		w.WriteHeader(status)
	case ndjson:
		return out.send(w)
	case yamlText:
		send(w, status, yamlType, out)
	default:
		body, err := encode(out)
		if err != nil {
			return err
		}
		send(w, status, jsonType, body)
	}
	return nil
}

// problemDetails are those of RFC 9457.
type problemDetails struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Errors are given with status 422.
	Errors problem.List `json:"errors,omitempty"`
}

// maxDiscard bounds what is read of a refused request's body.
const maxDiscard = 256 << 20

// refuse answers with a problem at once, and then lets the client finish sending.
// Many read nothing until they have, and would see a broken connection instead.
func refuse(w http.ResponseWriter, r *http.Request, why *refusal.Refusal) {
	connection := http.NewResponseController(w)
	sending := r.ContentLength != 0 && r.Header.Get("Expect") == "" && connection.EnableFullDuplex() == nil
	sendProblem(w, why)
	if sending && connection.Flush() == nil {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscard)
	}
}

func sendProblem(w http.ResponseWriter, r *refusal.Refusal) {
	w.Header().Del("ETag")
	if r.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="mcpgov"`)
	}
	// Strings and numbers always encode.
	body, _ := encode(problemDetails{Type: "about:blank", Title: http.StatusText(r.Status), Status: r.Status, Detail: r.Message, Errors: r.Problems})
	send(w, r.Status, problemType, body)
}

// encode writes a value as encoding/json would, except that no list or map is null.
func encode(v any) ([]byte, error) {
	body, err := json.Marshal(v, jsonv1.DefaultOptionsV1(), json.FormatNilSliceAsNull(false), json.FormatNilMapAsNull(false))
	return append(body, '\n'), err
}

func send(w http.ResponseWriter, status int, mediaType string, body []byte) {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // If the client has gone, there is nobody to tell.
}
