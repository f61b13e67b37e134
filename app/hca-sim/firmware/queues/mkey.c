/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for memory keys. */

#include <errno.h>
#include <inttypes.h>

#include "firmware/dispatch.h"
#include "firmware/queues/options.h"
#include "firmware/queues/umem.h"

#define CREATE_MKEY_SIZE 272
#define IN_PG_ACCESS FIELD(0x60, 0x1)
#define IN_MKEY_UMEM_VALID FIELD(0x61, 0x1)
#define IN_MKC FIELD(0x80, 0x200)
#define IN_TRANSLATIONS_OCTWORD_ACTUAL_SIZE FIELD(0x300, 0x20)
#define IN_MKEY_UMEM_ID FIELD(0x320, 0x20)
#define IN_MKEY_UMEM_OFFSET FIELD(0x340, 0x40)
#define IN_KLM_PAS_MTT FIELD(0x880, 0)

#define MKC_FREE FIELD(0x1, 0x1)
#define MKC_UMR_EN FIELD(0x10, 0x1)
#define MKC_A_RW_RR_LW_LR FIELD(0x11, 0x5)
#define MKC_ACCESS_MODE_1_0 FIELD(0x16, 0x2)
#define MKC_QPN FIELD(0x20, 0x18)
#define MKC_MKEY_7_0 FIELD(0x38, 0x8)
#define MKC_LENGTH64 FIELD(0x60, 0x1)
#define MKC_EN_RINVAL FIELD(0x67, 0x1)
#define MKC_PD FIELD(0x68, 0x18)
#define MKC_START_ADDR FIELD(0x80, 0x40)
#define MKC_LEN FIELD(0xc0, 0x40)
#define MKC_TRANSLATIONS_OCTWORD_SIZE FIELD(0x1a0, 0x20)
#define MKC_LOG_PAGE_SIZE FIELD(0x1da, 0x6)

#define CAP_LOG_MAX_MKEY FIELD(0xea, 0x6)
#define CAP_MAX_INDIRECTION FIELD(0x100, 0x8)
#define CAP_FIXED_BUFFER_SIZE FIELD(0x108, 0x1)
#define CAP_LOG_MAX_MRW_SZ FIELD(0x109, 0x7)
#define CAP_UMR_EXTENDED_TRANSLATION_OFFSET FIELD(0x118, 0x1)
#define CAP_LOG_MAX_KLM_LIST_SIZE FIELD(0x11a, 0x6)
#define CAP_IMAICL FIELD(0x231, 0x1)
#define LOG_MAX_MKEY 18
#define LOG_MAX_ENTRY_SIZE 31

#define OCTWORD_SIZE 16
#define PAGES_PER_OCTWORD (OCTWORD_SIZE / PAGE_ENTRY_SIZE)
#define INDEX_SHIFT 8

enum access_mode {
	MODE_PA,
	MODE_MTT,
	MODE_KLMS,
	MODE_KSM, /* a list of keys whose entries are equally long */
};

struct fw_mkey {
	struct fw_object object;
	struct mkey mkey;
	bool owns_pages; /* Otherwise they are a umem's. */
};

static const struct fw_option unsupported[] = {
	{"access_mode_4_2", {0x3, 0x3}},
	{"ma_translation_mode", {0x1a, 0x2}},
	{"bsf_en", {0x61, 0x1}},
	{0},
};

static int
take_umem(struct fw_command *command, struct fw_mkey *created)
{
	struct mkey *mkey = &created->mkey;
	uint64_t offset = ifc_get(command->in, IN_MKEY_UMEM_OFFSET);
	const struct fw_umem *umem =
		fw_umem_use(command, &created->object, ifc_get(command->in, IN_MKEY_UMEM_ID),
			    &offset, mkey->length);

	if (umem == NULL)
		return -EINVAL;
	mkey->pages = umem->list;
	mkey->pages.addresses += offset >> umem->list.log_size;
	mkey->pages.count -= offset >> umem->list.log_size;
	mkey->page_skew = offset - mkey->address;
	mkey->fixed = true;
	return 0;
}

static int
take_pages(struct fw_command *command, struct view context, struct view list,
	   struct fw_mkey *created)
{
	const uint64_t room = ifc_get(context, MKC_TRANSLATIONS_OCTWORD_SIZE) * PAGES_PER_OCTWORD;
	struct mkey *mkey = &created->mkey;

	if (pages_alloc(&mkey->pages, room) < 0)
		return fw_refuse(command, FW_NO_RES, "there is no room for %" PRIu64 " more pages",
				 room);
	created->owns_pages = true;
	mkey->pages.log_size = ifc_get(context, MKC_LOG_PAGE_SIZE);
	pages_load(&mkey->pages, 0, list.bytes, list.size / PAGE_ENTRY_SIZE);
	if (!mkey->free && !mkey_has_enough_pages(mkey))
		return fw_refuse(command, FW_BAD_PARAM,
				 "%" PRIu64 " pages of 2^%u bytes do not hold %" PRIu64 " bytes",
				 room, mkey->pages.log_size, mkey->length);
	return 0;
}

/* A window's entries are checked whenever it is used. */
static int
take_entries(struct fw_command *command, struct view context, struct view list, struct mkey *mkey)
{
	const bool fixed_size = ifc_get(context, MKC_ACCESS_MODE_1_0) == MODE_KSM;
	const unsigned int log_size = ifc_get(context, MKC_LOG_PAGE_SIZE);

	if (fixed_size && log_size > LOG_MAX_ENTRY_SIZE)
		return fw_refuse(command, FW_BAD_PARAM, "an entry has at most 2^%u bytes",
				 LOG_MAX_ENTRY_SIZE);
	if (ifc_get(context, MKC_TRANSLATIONS_OCTWORD_SIZE) > WINDOW_ENTRIES)
		return fw_refuse(command, FW_LIM, "a list of keys has at most %u entries",
				 WINDOW_ENTRIES);
	for (size_t i = 0; i < list.size / OCTWORD_SIZE; i++) {
		mkey->entries[i] = wqe_read_pointer(list.bytes + i * OCTWORD_SIZE);
		if (fixed_size)
			mkey->entries[i].length = 1U << log_size;
	}
	return 0;
}

static int
take_translation(struct fw_command *command, struct view context, struct fw_mkey *created)
{
	const unsigned int mode = ifc_get(context, MKC_ACCESS_MODE_1_0);
	const uint64_t given = ifc_get(command->in, IN_TRANSLATIONS_OCTWORD_ACTUAL_SIZE);
	struct view list = ifc_part(command->in, IN_KLM_PAS_MTT);
	struct mkey *mkey = &created->mkey;

	mkey->kind = mode == MODE_PA ? MKEY_PHYSICAL : MKEY_PAGES;
	mkey->bindable = mode < MODE_KLMS;
	if (mode == MODE_MTT && ifc_get(command->in, IN_MKEY_UMEM_VALID))
		return take_umem(command, created);
	if (mode < MODE_KLMS && command->uid != UID_KERNEL)
		return fw_refuse(command, FW_BAD_PARAM, "only the kernel may give DMA addresses");
	if (mode == MODE_PA) {
		mkey->fixed = true;
		return 0;
	}
	if (given > list.size / OCTWORD_SIZE ||
	    given > ifc_get(context, MKC_TRANSLATIONS_OCTWORD_SIZE))
		return fw_refuse(command, FW_BAD_INP_LEN,
				 "a list of %" PRIu64
				 " octwords exceeds the input or the key's room",
				 given);
	list.size = given * OCTWORD_SIZE;
	if (mode == MODE_MTT)
		return take_pages(command, context, list, created);
	mkey->kind = mkey->remote_invalidate ? MKEY_WINDOW_2 : MKEY_WINDOW_1;
	return take_entries(command, context, list, mkey);
}

static void
release_mkey(struct fw_object *object)
{
	struct fw_mkey *mkey = (struct fw_mkey *)object;

	memory_deregister(&mkey->mkey);
	if (mkey->owns_pages)
		pages_free(&mkey->mkey.pages);
}

/* The device chooses the index, since verbs' regions in a process share its table. */
static struct fw_mkey *
create_object(struct fw_command *command, const struct mkey *wanted)
{
	struct mkey placeholder = {0};
	struct fw_mkey *created = NULL;

	if (memory_register(&placeholder) < 0) {
		fw_refuse(command, FW_NO_RES, "the model is out of memory");
		return NULL;
	}
	if (placeholder.key >> INDEX_SHIFT >> LOG_MAX_MKEY != 0)
		fw_refuse(command, FW_LIM, "no mkey number is free");
	else
		created = fw_object_create(command, FW_MKEY, sizeof(*created),
					   placeholder.key >> INDEX_SHIFT);
	if (created == NULL) {
		memory_deregister(&placeholder);
		return NULL;
	}
	created->mkey = *wanted;
	created->mkey.key |= placeholder.key & ~MKEY_TAG;
	memory_move(&created->mkey);
	created->object.release = release_mkey;
	return created;
}

static int
create_mkey(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, IN_MKC);
	const bool whole = ifc_get(context, MKC_LENGTH64);
	const struct mkey wanted = {
		.length = whole ? UINT64_MAX : ifc_get(context, MKC_LEN),
		.address = ifc_get(context, MKC_START_ADDR),
		.domain = ifc_get(context, MKC_PD),
		.key = ifc_get(context, MKC_MKEY_7_0),
		.rights = ifc_get(context, MKC_A_RW_RR_LW_LR) * ROCE_LOCAL_READ,
		.reach = command->function->host->reach,
		.port = command->function->port->index,
		.fixed = !ifc_get(context, MKC_UMR_EN),
		.remote_invalidate = ifc_get(context, MKC_EN_RINVAL),
		.free = ifc_get(context, MKC_FREE),
		.queue_number = ifc_get(context, MKC_QPN),
	};
	struct fw_object *pd = fw_object_find(command, FW_PD, wanted.domain);
	struct fw_mkey *created;

	if (pd == NULL || fw_refuse_options(command, context, unsupported) < 0)
		return -EINVAL;
	if (ifc_get(command->in, IN_PG_ACCESS) && !ifc_get(command->in, IN_MKEY_UMEM_VALID))
		return fw_refuse(command, FW_BAD_PARAM, "the model does not offer paging");
	created = create_object(command, &wanted);
	if (created == NULL)
		return -EINVAL;
	if (take_translation(command, context, created) < 0) {
		fw_object_free(&created->object);
		return -EINVAL;
	}
	/* A UMR may move a key of pages to another domain, so such a key holds on to none. */
	if (created->mkey.fixed || created->mkey.kind != MKEY_PAGES)
		fw_object_use(&created->object, pd);
	return 0;
}

static int
destroy_mkey(struct fw_command *command)
{
	return fw_object_destroy(command, FW_MKEY, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_LOG_MAX_MKEY, LOG_MAX_MKEY);
	ifc_set(page, CAP_MAX_INDIRECTION, 1);
	ifc_set(page, CAP_FIXED_BUFFER_SIZE, 1);
	ifc_set(page, CAP_LOG_MAX_MRW_SZ, 64);
	ifc_set(page, CAP_UMR_EXTENDED_TRANSLATION_OFFSET, 1);
	ifc_set(page, CAP_LOG_MAX_KLM_LIST_SIZE, __builtin_ctz(WINDOW_ENTRIES));
	/* Linux offers memory windows only with this. */
	ifc_set(page, CAP_IMAICL, 1);
}

static const struct fw_handler handlers[] = {
	{0x200, "CREATE_MKEY", create_mkey, CREATE_MKEY_SIZE, 0, 0},
	{0x202, "DESTROY_MKEY", destroy_mkey, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
