/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "flow/action/hca_set_field.h"

#define PART_BITS 32u

struct field {
	enum rte_flow_field_id id;
	enum rte_flow_action_type setter; /* Its conf is the value, in network order. */
	enum hca_rewrite_field first_part;
	unsigned int bits;
	struct hca_known_headers needs;
};

#define FIELD(id, setter, part, bits, ...)                                                \
	{                                                                                 \
		RTE_FLOW_FIELD_##id, RTE_FLOW_ACTION_TYPE_##setter, HCA_OUT_##part, bits, \
		{                                                                         \
			__VA_ARGS__                                                       \
		}                                                                         \
	}

static const struct field fields[] = {
	FIELD(MAC_SRC, SET_MAC_SRC, SMAC_47_16, 48, 0, 0),
	FIELD(MAC_DST, SET_MAC_DST, DMAC_47_16, 48, 0, 0),
	FIELD(IPV4_SRC, SET_IPV4_SRC, SIPV4, 32, 4, 0),
	FIELD(IPV4_DST, SET_IPV4_DST, DIPV4, 32, 4, 0),
	FIELD(IPV4_TTL, SET_TTL, IP_TTL, 8, 4, 0),
	FIELD(IPV6_SRC, SET_IPV6_SRC, SIPV6_127_96, 128, 6, 0),
	FIELD(IPV6_DST, SET_IPV6_DST, DIPV6_127_96, 128, 6, 0),
	FIELD(IPV6_HOPLIMIT, SET_TTL, IPV6_HOPLIMIT, 8, 6, 0),
	FIELD(TCP_PORT_SRC, SET_TP_SRC, TCP_SPORT, 16, 0, IPPROTO_TCP),
	FIELD(TCP_PORT_DST, SET_TP_DST, TCP_DPORT, 16, 0, IPPROTO_TCP),
	FIELD(UDP_PORT_SRC, SET_TP_SRC, UDP_SPORT, 16, 0, IPPROTO_UDP),
	FIELD(UDP_PORT_DST, SET_TP_DST, UDP_DPORT, 16, 0, IPPROTO_UDP),
};

struct setter {
	struct hca_rewrite_plan *plan;
	unsigned int max_steps;
	struct hca_known_headers known;
	const struct rte_flow_action *action;
	struct rte_flow_error *error;
};

static int
refuse(const struct setter *s, int code, const char *message)
{
	rte_flow_error_set(s->error, code, RTE_FLOW_ERROR_TYPE_ACTION_CONF, s->action, message);
	return -code;
}

static bool
is_present(const struct field *field, struct hca_known_headers known)
{
	return (field->needs.ip_version == 0 || field->needs.ip_version == known.ip_version) &&
	       (field->needs.protocol == 0 || field->needs.protocol == known.protocol);
}

static int
refuse_absent(const struct setter *s, const struct field *field)
{
	const bool either = s->action->type != RTE_FLOW_ACTION_TYPE_MODIFY_FIELD;
	const char *message;

	if (field->needs.protocol != 0 && either)
		message = "SET_TP_SRC and SET_TP_DST need a TCP or UDP item; add one";
	else if (field->needs.protocol != 0)
		message = field->needs.protocol == IPPROTO_TCP
				  ? "rewriting a TCP port needs a TCP item; add one"
				  : "rewriting a UDP port needs a UDP item; add one";
	else if (field->setter == RTE_FLOW_ACTION_TYPE_SET_TTL && either)
		message = "SET_TTL and DEC_TTL need an IPV4 or IPV6 item; make a rule for each";
	else
		message = field->needs.ip_version == 4
				  ? "rewriting an IPv4 field needs an IPV4 item; add one"
				  : "rewriting an IPv6 field needs an IPV6 item; add one";
	return refuse(s, EINVAL, message);
}

static int
add_step(const struct setter *s, struct hca_rewrite_step step)
{
	if (s->plan->count >= s->max_steps)
		return refuse(s, ENOTSUP,
			      "the rule rewrites more than the adapter can at once; move this "
			      "action to a rule of another group, and JUMP there");
	s->plan->steps[s->plan->count++] = step;
	return 0;
}

/* Bits count from the field's first on the wire. The value is as long as the whole field. */
static int
set_bits(const struct setter *s, const struct field *field, const uint8_t *value,
	 unsigned int offset, unsigned int width)
{
	int ret = 0;

	for (unsigned int bit = offset; bit < offset + width && ret == 0;) {
		const unsigned int part = bit / PART_BITS;
		const unsigned int part_end = RTE_MIN((part + 1) * PART_BITS, field->bits);
		const unsigned int end = RTE_MIN(part_end, offset + width);
		struct hca_rewrite_step step = {
			.field = (uint8_t)(field->first_part + part),
			.offset = (uint8_t)(part_end - end),
			.length = (uint8_t)(end - bit),
		};

		for (; bit < end; bit++)
			step.value = step.value << 1 | (value[bit / 8] >> (7 - bit % 8) & 1);
		ret = add_step(s, step);
	}
	return ret;
}

static int
add_to_ttl(const struct setter *s, const struct field *field, uint8_t amount)
{
	return add_step(s, (struct hca_rewrite_step){
				   .field = field->first_part, .value = amount, .add = true});
}

static int
take_setter(const struct setter *s)
{
	const bool decrement = s->action->type == RTE_FLOW_ACTION_TYPE_DEC_TTL;
	const enum rte_flow_action_type type =
		decrement ? RTE_FLOW_ACTION_TYPE_SET_TTL : s->action->type;
	const struct field *field = fields;

	while (field->setter != type)
		field++;
	for (const struct field *other = field; other < fields + RTE_DIM(fields); other++)
		if (other->setter == type && is_present(other, s->known))
			field = other;
	if (!is_present(field, s->known))
		return refuse_absent(s, field);
	if (decrement)
		return add_to_ttl(s, field, UINT8_MAX);
	if (s->action->conf == NULL)
		return refuse(s, EINVAL, "a SET action needs a conf with the new value");
	return set_bits(s, field, s->action->conf, 0, field->bits);
}

static int
take_operation(const struct setter *s, const struct rte_flow_action_modify_field *conf,
	       const struct field *field)
{
	const uint8_t *value =
		conf->src.field == RTE_FLOW_FIELD_VALUE ? conf->src.value : conf->src.pvalue;

	if (value == NULL)
		return refuse(s, EINVAL, "modify_field.src.pvalue is NULL; point it at the value");
	if (conf->width == 0 || conf->width > field->bits ||
	    conf->dst.offset > field->bits - conf->width)
		return refuse(s, EINVAL,
			      "modify_field.dst.offset and width must name bits of the field");
	if (conf->operation == RTE_FLOW_MODIFY_SET)
		return set_bits(s, field, value, conf->dst.offset, conf->width);
	if ((conf->operation != RTE_FLOW_MODIFY_ADD && conf->operation != RTE_FLOW_MODIFY_SUB) ||
	    field->setter != RTE_FLOW_ACTION_TYPE_SET_TTL || conf->width != field->bits)
		return refuse(s, ENOTSUP,
			      "modify_field.operation can add to or subtract from a whole TTL or "
			      "hop limit only; use SET");
	return add_to_ttl(s, field,
			  (uint8_t)(conf->operation == RTE_FLOW_MODIFY_ADD ? *value : -*value));
}

static int
take_modify_field(const struct setter *s, const struct rte_flow_action_modify_field *conf)
{
	if (conf == NULL)
		return refuse(s, EINVAL, "MODIFY_FIELD needs a conf");
	if (conf->src.field != RTE_FLOW_FIELD_VALUE && conf->src.field != RTE_FLOW_FIELD_POINTER)
		return refuse(s, ENOTSUP, "modify_field.src.field must be VALUE or POINTER");
	if (conf->dst.level > 1)
		return refuse(s, ENOTSUP,
			      "modify_field.dst.level must be 0 or 1; for inner headers put "
			      "VXLAN_DECAP first");
	for (const struct field *field = fields; field < fields + RTE_DIM(fields); field++)
		if (field->id == conf->dst.field)
			return is_present(field, s->known) ? take_operation(s, conf, field)
							   : refuse_absent(s, field);
	return refuse(s, ENOTSUP,
		      "modify_field.dst.field must be a MAC or IP address, a TCP or UDP port, the "
		      "TTL or the hop limit");
}

bool
hca_sets_field(enum rte_flow_action_type type)
{
	for (size_t i = 0; i < RTE_DIM(fields); i++)
		if (fields[i].setter == type)
			return true;
	return type == RTE_FLOW_ACTION_TYPE_DEC_TTL || type == RTE_FLOW_ACTION_TYPE_MODIFY_FIELD;
}

int
hca_set_field(struct hca_rewrite_plan *plan, unsigned int max_steps, struct hca_known_headers known,
	      const struct rte_flow_action *action, struct rte_flow_error *error)
{
	const struct setter s = {plan, RTE_MIN(max_steps, HCA_REWRITE_MAX_STEPS), known, action,
				 error};

	return action->type == RTE_FLOW_ACTION_TYPE_MODIFY_FIELD
		       ? take_modify_field(&s, action->conf)
		       : take_setter(&s);
}
