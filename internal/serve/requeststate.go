package serve

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"sync"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// The requestState that a client gets is a random name. What it stands for stays in the
// store's state, under a digest of that name, the caller and the call, until it expires or is
// used. So it can be neither read, altered, moved nor replayed. Where there is no cipher, the name is its key.
const (
	roundPrefix = "round/"
	// A client may leave maxStateBytes through one replica within each answerTimeout.
	// An entry counts as stateOverhead more than its size.
	maxStateBytes, stateOverhead = 64 << 20, 1 << 10
	// stateTimeout is how long the store may take to keep or to return one.
	stateTimeout = 10 * time.Second
)

var errStateUsed = errors.New("the state has expired or has been used")

// handOver makes a failure the client's cue to repeat the call, with answers. It returns
// another failure if it cannot.
func (c *call) handOver(ctx context.Context, cue *failure, questions map[string]source.Question, next carried) *failure {
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	name, value := rand.Text(), encodeSparse(next)
	if !c.storedStates.admit(clientOf(c.view), len(value)+stateOverhead) {
		f := throttled("the client has left too many calls waiting for input", "", time.Minute)
		f.Message = "The call needs input, but too many calls already wait for some."
		return f
	}
	err := c.Mailbox.Update(ctx, c.view.Caller.Tenant, c.stateKey(name), time.Now().Add(answerTimeout), func([]byte) ([]byte, error) { return value, nil })
	if err != nil {
		return unanswered("the call's state could not be stored (" + err.Error() + ")")
	}
	cue.input = &InputRequired{Requests: encodeSparse(questions), State: name}
	return nil
}

func (c *call) stateKey(name string) string {
	arguments, err := canonical(c.request.Arguments)
	if err != nil {
		arguments = c.request.Arguments
	}
	return roundPrefix + digestOf(name, c.view.ClientID(), c.view.Identity(), string(c.request.Method), c.request.Tool, string(arguments))
}

// takeOver makes the round from the client's requestState and inputResponses. Answers
// with no state belong to a first round, which is spared no check.
func (c *call) takeOver(ctx context.Context) *failure {
	r := &round{}
	if given := c.request.InputResponses; given != nil && json.Unmarshal(given, &r.answers) != nil {
		return badRound("inputResponses must be an object")
	}
	for _, answer := range r.answers {
		if !isObject(answer) {
			return badRound("each member of inputResponses must be an object")
		}
	}
	if name := c.request.RequestState; name != "" {
		ctx, cancel := context.WithTimeout(ctx, stateTimeout)
		defer cancel()
		defer c.waitedSince(time.Now())
		r.entry = c.stateKey(name)
		value, err := c.Mailbox.Read(ctx, c.view.Caller.Tenant, r.entry)
		if err == nil && (len(value) == 0 || decodeSparse(value, &r.carried) != nil) {
			err = errStateUsed
		}
		if err != nil {
			return c.stateFailure(err)
		}
	}
	if r.Action == nil {
		maps.DeleteFunc(r.answers, func(_ string, answer json.RawMessage) bool { return !c.relayable(answer) })
	}
	c.round, c.counted = r, r.Counted
	return nil
}

// useState uses up the state that the client has brought, just before the call is sent.
// Of all the calls that bring it, one succeeds.
func (c *call) useState(ctx context.Context) *failure {
	if c.round == nil || c.round.entry == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	err := c.Mailbox.Update(ctx, c.view.Caller.Tenant, c.round.entry, time.Now().Add(time.Minute), func(old []byte) ([]byte, error) {
		if len(old) == 0 {
			return nil, errStateUsed
		}
		return nil, nil
	})
	if err != nil {
		return c.stateFailure(err)
	}
	c.round.entry = ""
	return nil
}

// stateFailure must not invite a second write: the client may have lost the answer to this very round.
func (c *call) stateFailure(err error) *failure {
	f := &failure{
		outcome: payloadlog.OutcomeFailed, reason: "the call's state could not be read (" + err.Error() + ")",
		Message: "The call's state could not be checked, and the answers were not sent.", Retryable: c.compiled.Route.Repeatable(),
	}
	if errors.Is(err, errStateUsed) {
		f = badRound("requestState is not valid for this call, has expired, or has been used")
	}
	f.unsure = true
	if !c.compiled.Hints.ReadOnly {
		f.Message += " An earlier request may have had the service act on the call: find out before you call again."
	}
	if f.rpc != nil {
		f.rpc.Message = f.Message
	}
	return f
}

func badRound(reason string) *failure {
	message := "The answers were not sent: " + reason + "."
	return &failure{outcome: payloadlog.OutcomeInvalid, reason: reason, Message: message, rpc: &source.RPCError{Code: codeInvalidParams, Message: message}}
}

// A stateBudget bounds what each client makes one replica store. The zero value is ready for use.
type stateBudget struct {
	mu    sync.Mutex
	since time.Time
	bytes map[throttle.Client]int
}

func (b *stateBudget) admit(client throttle.Client, size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.since) > answerTimeout {
		b.since, b.bytes = time.Now(), map[throttle.Client]int{}
	}
	if b.bytes[client]+size > maxStateBytes {
		return false
	}
	b.bytes[client] += size
	return true
}

// sparse leaves out what is zero, so that nil stays nil, and passes a service's JSON as it is.
var sparse = jsonv2.JoinOptions(jsonv2.OmitZeroStructFields(true), jsonv2.Deterministic(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// encodeSparse encodes one of the gateway's own values, which always encode.
func encodeSparse[T any](value T) []byte {
	data, err := jsonv2.Marshal(value, sparse)
	if err != nil {
		panic(err)
	}
	return data
}

func decodeSparse[T any](data []byte, into *T) error { return jsonv2.Unmarshal(data, into, sparse) }
