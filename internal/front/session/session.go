// Package session gives the clients that have a handshake, those before 2026-07-28, a
// session that lasts across replicas.
//
// Its ID holds what the client declared, and a digest of that and of the caller. So any
// replica can verify one, with no key and no store. A caller can make up an ID of its own,
// which gains it nothing that initialize would not give it, and cannot use another's.
package session

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/source"
)

// The errors of a session, besides those of the store. Each is fit for a client.
var (
	ErrUnknown  = errors.New("there is no such session: initialize a new one")
	ErrTooOften = errors.New("this client changes its sessions too often: try again in a moment")
)

// An ID is random bytes, a version, capabilities, and the digest.
const (
	versionAt = 15
	canAt     = versionAt + 1
	digestAt  = canAt + 2
	idBytes   = digestAt + 15
	idLength  = idBytes / 3 * 4
)

// versions are named by their place here, so none may move.
var versions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"}

const (
	// A client application's sessions may write to the state so often, through one replica.
	writesPerSecond, writeBurst = 200, 2000
	// maxEnded is how many ended sessions a replica remembers, at least.
	maxEnded = 20_000
)

// A Keeper gives out sessions, and keeps what is known of them.
type Keeper struct {
	mailbox *mailbox.Mailbox

	mu sync.RWMutex
	// When ended is full it becomes endedBefore. The state has them all.
	ended, endedBefore map[string]bool
	writes             map[serve.Caller]*rate.Limiter
}

// NewKeeper returns a keeper that shares its sessions through a mailbox.
func NewKeeper(m *mailbox.Mailbox) *Keeper {
	return &Keeper{mailbox: m, ended: map[string]bool{}, writes: map[serve.Caller]*rate.Limiter{}}
}

// An Owner is the caller of a request.
type Owner interface {
	Caller() serve.Caller
	// Fingerprint differs for any two callers, of whichever tenants.
	Fingerprint() [sha256.Size]byte
}

// A Session is a caller's connection. The zero value stands for none, and has no methods.
type Session struct {
	ID string
	// Version is that of the protocol.
	Version string
	Can     source.Capabilities

	keeper *Keeper
	caller serve.Caller
}

// Begin returns a new session, and keeps nothing.
func (k *Keeper) Begin(owner Owner, version string, can source.Capabilities) Session {
	var id [idBytes]byte
	rand.Read(id[:versionAt])
	id[versionAt] = byte(max(0, slices.Index(versions, version)))
	binary.BigEndian.PutUint16(id[canAt:], uint16(can))
	sum := digestOf(id, owner)
	copy(id[digestAt:], sum[:])
	return k.session(owner, base64.RawURLEncoding.EncodeToString(id[:]), id)
}

// Find returns the owner's session of an ID, or [ErrUnknown]. It does not ask the store,
// so it finds one that has ended on another replica.
func (k *Keeper) Find(owner Owner, text string) (Session, error) {
	var id [idBytes]byte
	if len(text) != idLength {
		return Session{}, ErrUnknown
	}
	n, err := base64.RawURLEncoding.Decode(id[:], []byte(text))
	if err != nil || n != idBytes || digestOf(id, owner) != digest(id[digestAt:]) || int(id[versionAt]) >= len(versions) || k.hasEnded(text) {
		return Session{}, ErrUnknown
	}
	return k.session(owner, text, id), nil
}

func (k *Keeper) session(owner Owner, text string, id [idBytes]byte) Session {
	can := source.Capabilities(binary.BigEndian.Uint16(id[canAt:]))
	return Session{ID: text, Version: versions[id[versionAt]], Can: can, keeper: k, caller: owner.Caller()}
}

type digest [idBytes - digestAt]byte

func digestOf(id [idBytes]byte, owner Owner) digest {
	fingerprint := owner.Fingerprint()
	sum := sha256.Sum256(append(append(make([]byte, 0, digestAt+sha256.Size), id[:digestAt]...), fingerprint[:]...))
	return digest(sum[:])
}

func (k *Keeper) hasEnded(id string) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.ended[id] || k.endedBefore[id]
}

func (k *Keeper) noteEnded(id string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.ended) >= maxEnded {
		k.ended, k.endedBefore = map[string]bool{}, k.ended
	}
	k.ended[id] = true
}

// Spend counts one change against the client's allowance, or returns [ErrTooOften]. That bounds
// what a client can have kept: sessions themselves cost nothing, so they have no limit.
func (s Session) Spend() error {
	k := s.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.writes[s.caller] == nil {
		k.writes[s.caller] = rate.NewLimiter(writesPerSecond, writeBurst)
	}
	if !k.writes[s.caller].Allow() {
		return ErrTooOften
	}
	return nil
}

// key returns the name of something of the session's. The ID's digest makes it the caller's too.
func (s Session) key(name string) string { return "session/" + s.ID + "/" + name }
