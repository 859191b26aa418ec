package discovery

import (
	"regexp"
	"strings"
	"sync"
)

const stopWords = `a an the this that these those it its i me my we us our you your he she his her they them their s t
	is are was were be been being am do does did has have had can could will would should may might must
	of in on at to for from by with into onto as and or but if so than then there here about
	please want need some any just no not him
	don doesn didn isn aren wasn weren haven hasn shouldn won wouldn couldn ll ve re d m`

// fillerWords seldom matter in a query. But a tool may be named for one, as nextTrack is, so they count a little.
const fillerWords = `still already again also too very really quite only even ever yet now currently today yesterday tomorrow ago
	anymore longer else whole entire own other another same such much more most able let lets like
	go goes going went gone come comes came thing things something anything nobody anyone anybody
	out up off over under through between while because until after before what which who whom whose when where why how whether
	old last next both each one two three four five six ten sure ok okay thanks kindly
	monday tuesday wednesday thursday friday saturday sunday
	january february march april june july august september october november december`

// askingWords open a question.
const askingWords = `what which who whom whose when where why how is are was were do does did has have am any`

// determiners come before a noun.
const determiners = `a an the this that these those my our your his her their its all`

// personalWords tell a user's own sentence from a few search terms.
const personalWords = `i we my our me us this that he she they his her their should`

// irregularForms holds pairs of a form that no rule stems, and its word.
const irregularForms = `sent:send paid:pay made:make bought:buy sold:sell spent:spend built:build ran:run wrote:write written:write
	gave:give given:give took:take taken:take held:hold got:get found:find hidden:hide chosen:choose kept:keep left:leave
	lost:lose began:begin froze:freeze frozen:freeze children:child`

// actions holds, on each line, verbs that APIs use, and then the words with which
// people ask for the same. They count where a query says what to do.
const actions = `
get read retrieve fetch show describe: look_up look see view inspect check display obtain download open find tell load
get read retrieve fetch: pull_up examine review print discover what which who how whether when where is are does did has
list: show see view display browse enumerate find what which who how get fetch
search find query: look_for look_up locate filter
create add new post insert: make set_up define register start begin open submit send generate provision spin_up launch
create add new post: run kick_off build issue write upload ask request schedule book grant give record log save store
create add new: establish produce publish place draft compose mint reserve declare leave_a
add assign attach apply: put give grant bring link include enroll subscribe invite join share enable append associate
update modify patch edit change set: rename adjust alter amend correct fix tweak revise raise lower increase decrease
update modify patch edit: reduce bump extend move configure make mark promote demote switch toggle resize reassign add
update modify patch edit: reword reschedule postpone
replace put set update: overwrite rewrite swap reset substitute
delete remove: erase destroy drop purge wipe clear discard revoke cancel get_rid take_down tear_down disconnect
delete remove: uninstall trash clean_up throw_away retire unregister deregister offboard dismiss scrap forget undo lift
remove unassign detach: take unlink unsubscribe revoke kick stop leave withdraw exclude strip take_out take_off take_away
cancel stop terminate void: abort halt kill end interrupt call_off
watch subscribe stream: monitor follow track observe listen tail keep_an_eye get_notified be_notified
enable activate: turn_on switch_on resume
disable deactivate suspend: turn_off switch_off pause mute silence block ban
restore recover: bring_back undelete
export download:
import: load bring_in
leave: quit exit
join follow subscribe:
copy duplicate clone:
move transfer: relocate
send post execute: deliver submit trigger invoke call run
complete finish finalize: wrap_up
accept approve confirm: allow answer
reject decline deny: refuse turn_down
validate verify check: test`

// synonyms holds, in the same form, words that count anywhere in a query.
const synonyms = `
user member: person people someone somebody colleague coworker teammate employee staff customer who everyone everybody
me my self current: own mine myself
organization org: company
application app: bot
message: mail email reply text
comment note: remark
file attachment document:
image picture photo:
audio sound speech voice:
video: clip movie
folder directory:
configuration config setting preference: option
permission access: allowed privilege right
info information detail: profile
item entry record row: object
list collection all: every everything each
bulk batch: several multiple many
watch: notified monitor
status state: progress finished succeeded failed health healthy ready
usage: use used consume consumption
limit quota: cap maximum threshold
count: many number
cost price spend: bill
certificate cert:
authentication auth login: sign_in log_in
logout: sign_out log_out
credential token key: password
invite invitation:
alert notification: warning
repository repo:
database db:
identifier id:
administrator admin:
statistic stat metric:
environment env:
parameter param:
tag label:
group team:
type kind category:
history log:
job run task:
user account profile:
customer client contact: buyer shopper
employee: staff worker
organization org business: company firm
comment note reply: said feedback
message post: chat text dm
conversation channel: chat room
topic thread discussion:
issue ticket: bug problem
event: meeting appointment
booking reservation appointment:
file attachment document: spreadsheet screenshot pdf
image photo avatar: logo icon
product item: goods merchandise
order purchase: buy sale
payment transaction charge: pay
invoice bill:
refund: money_back reimburse
price rate amount fee: cost how_much
discount coupon promotion: voucher
subscription plan: membership
subscriber follower watcher:
recurring repeating scheduled: regular
shipment shipping delivery: parcel package
address location: place
store shop:
site website domain:
server host instance: machine
phone number: call
category group: section
role permission: privilege
revision version history: changed
log audit activity: happened
statistic analytics report summary: how_many total performance
webhook hook callback:
url link:
register registration signup: sign_up
block ban suspend:
session: sign_in log_in sign_out log_out
secret credential: password
supplier vendor:
location office: branch
time timesheet: hours
sms: text
phone: mobile
thumbnail preview:
user account: login
cost expense: spend
import: load
available availability: free open`

// A thesaurus gives, for a stem or a phrase of stems joined by "_", the stems that
// a tool may have in its place.
type thesaurus map[string][]string

func newThesaurus(table string) thesaurus {
	stems := func(text string) (found []string) {
		for phrase := range strings.FieldsSeq(text) {
			parts := strings.Split(phrase, "_")
			for i := range parts {
				parts[i] = stem(parts[i])
			}
			found = append(found, strings.Join(parts, "_"))
		}
		return found
	}
	t := thesaurus{}
	for line := range strings.Lines(table) {
		api, _, _ := strings.Cut(line, ":")
		for _, asked := range stems(strings.Replace(line, ":", " ", 1)) {
			t[asked] = append(t[asked], stems(api)...)
		}
	}
	return t
}

// lookup returns the entry of the longest phrase that stems begin with, and its length.
func (t thesaurus) lookup(stems []string) (synonyms []string, length int) {
	const longestPhrase = 3
	for length = min(longestPhrase, len(stems)); length > 0; length-- {
		if synonyms = t[strings.Join(stems[:length], "_")]; synonyms != nil {
			break
		}
	}
	return synonyms, length
}

type english struct {
	stop, filler, asking, determiners, personal map[string]bool
	actions, synonyms                           thesaurus
	// unwanted matches a wish to be rid of something that names no action.
	unwanted *regexp.Regexp
	values   []valueKind
}

// A valueKind gives the words that a value in a query stands for.
type valueKind struct {
	pattern *regexp.Regexp
	kinds   string
}

var vocabulary = sync.OnceValue(func() english {
	return english{
		stop: wordSet(stopWords), filler: wordSet(fillerWords), asking: wordSet(askingWords),
		determiners: wordSet(determiners), personal: wordSet(personalWords),
		actions: newThesaurus(actions), synonyms: newThesaurus(synonyms),
		unwanted: regexp.MustCompile(`(?i)(\bno longer|\bany ?more|n['’]t need|n['’]t want)\b`),
		values: []valueKind{
			{regexp.MustCompile(`\w@\w`), "email user"},
			{regexp.MustCompile(`(?i)\w\.(pdf|docx?|xlsx?|csv|png|jpe?g|txt|zip)\b`), "file attachment document"},
			{regexp.MustCompile(`[$€£]\d`), "amount price"},
		},
	}
})

var irregular = sync.OnceValue(func() map[string]string {
	words := map[string]string{}
	for pair := range strings.FieldsSeq(irregularForms) {
		form, word, _ := strings.Cut(pair, ":")
		words[form] = word
	}
	return words
})

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}
