package fieldmap

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"
	"weak"
)

// A Cache lets the endpoints of an API whose rules come to the same thing use
// one copy of them, as when several return one definition or leave out one
// header. It keeps no rules alive. The zero Cache is ready, and safe for
// concurrent use.
type Cache struct {
	mu    sync.Mutex
	roots map[digest]weak.Pointer[ObjectRules]
}

type digest [sha256.Size]byte

// ShareRequest returns the root that ForRequest made, or an equal one in use.
func (c *Cache) ShareRequest(root *ObjectRules) *ObjectRules { return c.share(root, "request") }

// ShareResponse is like ShareRequest for a root that ForResponse made. The text
// of its schema counts too, since that tells which members are undeclared.
func (c *Cache) ShareResponse(root *ObjectRules, schema []byte) *ObjectRules {
	return c.share(root, "response "+string(schema))
}

func (c *Cache) share(root *ObjectRules, context string) *ObjectRules {
	if root == nil {
		return nil
	}
	key := root.digest(context)
	c.mu.Lock()
	defer c.mu.Unlock()
	if equal := c.roots[key].Value(); equal != nil {
		return equal
	}
	if c.roots == nil {
		c.roots = map[digest]weak.Pointer[ObjectRules]{}
	}
	c.roots[key] = weak.Make(root)
	return root
}

// digest sums up every rule at or below o. An object is known by the order in
// which it is first reached, so equal graphs have equal digests.
func (o *ObjectRules) digest(context string) digest {
	text := appendTexts(make([]byte, 0, 1024+len(context)), context)
	numbers := map[*ObjectRules]int{nil: 0, o: 1}
	for queue := []*ObjectRules{o}; len(queue) > 0; queue = queue[1:] {
		object := queue[0]
		text = fmt.Appendf(text, "%t %t %t %d;", object.Only, object.hasClaim, object.Rest != nil, len(object.Fields))
		for _, f := range object.withRest() {
			if f == nil {
				continue
			}
			if _, ok := numbers[f.Next]; !ok {
				numbers[f.Next], queue = len(numbers), append(queue, f.Next)
			}
			text = binary.AppendUvarint(f.appendRule(text), uint64(numbers[f.Next]))
		}
	}
	return sha256.Sum256(text)
}

// appendRule appends everything about f but Next.
func (f *Field) appendRule(text []byte) []byte {
	var claim string
	if f.Claim() != nil {
		claim = fmt.Sprintf("%#v", *f.Claim())
	}
	text = appendTexts(text, f.Source, f.Exposed, f.Description(), string(f.Fixed()), claim, f.within())
	for _, flag := range [...]bool{f.Implied, f.holdsClaim, f.hasProvenance, f.ruled, f.named, f.unchecked} {
		text = strconv.AppendBool(text, flag)
	}
	return append(text, byte(f.Handling), byte(f.tells))
}

func appendTexts(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	}
	return dst
}
