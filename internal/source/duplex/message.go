package duplex

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodCancelled   = "notifications/cancelled"
	methodListen      = "subscriptions/listen"

	subscriptionID = "io.modelcontextprotocol/subscriptionId"
)

// A message is a JSON-RPC message, with the parts that say where it belongs.
type message struct {
	// raw is all of it, on one line.
	raw []byte

	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Error  *struct {
		Code int `json:"code"`
	} `json:"error"`
	Params struct {
		URI           string          `json:"uri"`
		ProgressToken json.RawMessage `json:"progressToken"`
		Meta          struct {
			ProgressToken json.RawMessage `json:"progressToken"`
			Subscription  json.RawMessage `json:"io.modelcontextprotocol/subscriptionId"`
		} `json:"_meta"`
	} `json:"params"`
}

func parse(data []byte) (m message, err error) {
	if m.raw = data; bytes.ContainsAny(data, "\r\n") {
		var line bytes.Buffer
		if err := json.Compact(&line, data); err != nil {
			return m, err
		}
		m.raw = line.Bytes()
	}
	err = json.Unmarshal(m.raw, &m)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		err = nil // The rest was read, and whoever gets the message can judge that part.
	}
	return m, err
}

func (m message) isRequest() bool { return m.Method != "" && m.ID != nil }

// with returns a JSON object that has the value at a path.
func with(object, value json.RawMessage, path ...string) []byte {
	if len(path) == 0 {
		return value
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members[path[0]] = with(members[path[0]], value, path[1:]...)
	changed, _ := jsontree.Marshal(members) // Its parts are valid.
	return changed
}

func emptyResult(id json.RawMessage) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{}}`, id)
}

func refusal(id json.RawMessage) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"No client can be asked just now."}}`, id)
}

func cancellation(id json.RawMessage) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","method":%q,"params":{"requestId":%s}}`, methodCancelled, id)
}

// A TooLargeError stands for a line that was passed over.
type TooLargeError struct {
	Limit int64
	// answers is the ID of the request that it answers, if its two ends show one.
	answers []byte
}

func (e *TooLargeError) Error() string { return fmt.Sprintf("a line is longer than %d bytes", e.Limit) }

const (
	// endBytes is how much is kept of each end of a line that is too long.
	endBytes       = 256
	idPattern      = `\s*"id"\s*:\s*(\d+|"[^"\\]*")\s*`
	versionPattern = `\s*"jsonrpc"\s*:\s*"2\.0"\s*`
)

// SDKs write an answer's ID either before its result or after it.
var (
	answerStart = regexp.MustCompile(`^(?:data:)?\s*\{(?:` + versionPattern + `,|` + idPattern + `,)*\s*"(?:result|error)"`)
	answerEnd   = regexp.MustCompile(`,` + idPattern + `(?:,` + versionPattern + `)?\}\s*$`)
)

// ReadLine returns the next line, without its ending. One that is longer
// than the limit is read to its end without being kept, and is a [*TooLargeError].
func ReadLine(r *bufio.Reader, limit int64, reserve ReserveFunc) ([]byte, error) {
	var line, start []byte
	for {
		part, more, err := r.ReadLine()
		if err != nil {
			return nil, err
		}
		if line = append(line, part...); start == nil && int64(len(line)) > limit {
			start = bytes.Clone(line[:min(len(line), endBytes)])
		}
		if start != nil {
			line = bytes.Clone(line[max(0, len(line)-endBytes):])
		}
		switch err := reserve(len(line)); {
		case err != nil:
			return nil, err
		case more:
		case start == nil:
			return line, nil
		default:
			return nil, &TooLargeError{Limit: limit, answers: answerID(start, line)}
		}
	}
}

func answerID(start, end []byte) []byte {
	found := answerStart.FindSubmatch(start)
	if found != nil && found[1] == nil {
		found = answerEnd.FindSubmatch(end)
	}
	if found == nil {
		return nil
	}
	return found[1]
}
