package front

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// maxBatchMembers is how many messages a batch may hold.
const maxBatchMembers = 50

// batch serves the JSON-RPC batch of 2025-03-26. Its members are served in order, each as if
// it had come alone: authenticated, decided and audited, and with its own hold on memory.
func (h *handler) batch(client *peer, r *http.Request, open opener, body []byte) error {
	members, err := h.admitBatch(r, open, &client.in, body)
	if err != nil {
		return err
	}
	w := client.stream.w
	var answers []reply
	var holds []*throttle.Hold
	release := func() {
		for _, hold := range holds {
			hold.Release()
		}
		answers, holds = nil, nil
	}
	defer release()
	for _, member := range members {
		if r.Context().Err() != nil {
			return r.Context().Err()
		}
		var own upload
		answer := h.member(client, r, open, &own, scanMessage(member))
		if holds = append(holds, own.hold); !answer.isEmpty() {
			answers = append(answers, answer)
		}
		if client.stream.isOpen() { // An event has made it a stream, so nothing need be kept any longer.
			for _, answer := range answers {
				answer.isEvent = true
				client.stream.exclusively(func() { h.send(w, r, &exchange{reply: answer}) })
			}
			release()
		}
	}
	switch {
	case client.stream.isOpen():
	case answers == nil:
		h.send(w, r, &exchange{reply: accepted()})
	default:
		h.send(w, r, &exchange{reply: reply{status: http.StatusOK, members: answers}})
	}
	return nil
}

// admitBatch returns the members of a batch, or why none of them is served.
func (h *handler) admitBatch(r *http.Request, open opener, in *upload, body []byte) (members [][]byte, _ error) {
	view, err := open(r)
	if err != nil {
		return nil, err
	}
	s, err := h.sessionOf(r, view, "")
	if err != nil {
		return nil, err
	}
	for _, version := range []string{r.Header.Get(mcp.HeaderProtocolVersion), s.Version} {
		if version != "" && version != mcp.ProtocolVersion20250326 && version != mcp.ProtocolVersion20241105 {
			return nil, &refusal{http.StatusBadRequest, "JSON-RPC batches are not supported after protocol version 2025-03-26: send each message in a request of its own"}
		}
	}
	if !declaresJSON(r.Header) {
		return nil, errNotJSON
	}
	if in.hold == nil {
		in.hold = view.NewHold()
	}
	if err := in.Reserve(r.Context(), int64(len(body))); err != nil {
		return nil, err
	}
	return splitBatch(body)
}

// splitBatch returns the items of a JSON array, as parts of it.
func splitBatch(body []byte) (members [][]byte, _ error) {
	if err := checkDepth(body); err != nil {
		return nil, err
	}
	if !json.Valid(body) {
		return nil, &refusal{http.StatusBadRequest, "the batch is not valid JSON"}
	}
	s := scanner{Decoder: jsontree.Open(body, jsontree.Lenient), text: body}
	defer s.Close()
	_, err := s.ReadToken()
	for err == nil && s.PeekKind() != ']' {
		if len(members) == maxBatchMembers {
			return nil, &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the batch is over the limit of %d messages", maxBatchMembers)}
		}
		var member []byte
		err = s.readOnce(&member)
		members = append(members, member)
	}
	if err != nil || members == nil {
		return nil, &refusal{http.StatusBadRequest, "a batch must hold at least one message"}
	}
	return members, nil
}

// member returns the reply to one message of a batch, which is empty if none is due.
// What would have been an HTTP error is an error of that message alone.
func (h *handler) member(client *peer, r *http.Request, open opener, in *upload, msg message) reply {
	x, err := h.receiveMember(client, r, open, in, msg)
	if err == nil && (x.reply.id != nil || len(x.reply.body) == 0 || json.Valid(x.reply.body)) {
		return x.reply
	}
	refused := refusalFor(cmp.Or[error](err, errNoMessage))
	if refused.status == http.StatusServiceUnavailable {
		h.logOutage(r.Context(), err)
	}
	isNotification := msg.method != "" && msg.id == nil
	if isNotification || msg.isAnswer() {
		return reply{}
	}
	request := query{id: []byte("null")}
	if len(msg.id) > 0 && msg.id[0] != '{' && msg.id[0] != '[' {
		request.id = msg.id
	}
	return request.failure(&rpcError{code: refused.code(), error: refused})
}

var errNoMessage = &refusal{http.StatusBadRequest, "a member of a batch must be a JSON-RPC message"}

func (h *handler) receiveMember(client *peer, r *http.Request, open opener, in *upload, msg message) (*exchange, error) {
	switch {
	case msg.body[0] != '{':
		return nil, errNoMessage
	case msg.method == mcp.MethodInitialize, msg.method == mcp.MethodSubscriptionsListen:
		return nil, &refusal{http.StatusBadRequest, string(msg.method) + " cannot be part of a batch"}
	}
	return h.receive(client, r, open, in, msg)
}
