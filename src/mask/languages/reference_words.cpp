// The words that mark a value as a reference. See `LexiconRow` for the notation.
#include "mask/languages/reference_words.hpp"

#include <array>

namespace tl::mask::languages {
namespace {

constexpr auto kReferenceWordRows = std::to_array<LexiconRow>({
    {kIdNoun,
     "commit commits revision changeset hash digest checksum fingerprint thumbprint sha md5 etag id uuid "
     "guid "
     "identifier trace span jti identificador identifiant identificativo empreinte huella prüfsumme kennung "
     "коммит* коміт* хеш* хэш* идентификатор* ідентифікатор* отпечаток 提交 哈希 指纹 コミット ハッシュ 커밋 "
     "해시"},
    {kEntityNoun,
     "request job run task build deploy deployment release version migration event record row entry order "
     "session user tenant project client customer account organization org workspace subscription container "
     "image pod device message transaction ticket pr patch fix change bug subject owner lease line "
     "usuario utilisateur utente benutzer solicitud petición requisição requête anfrage pedido "
     "пользовател* запрос* 请求 用户 订单 任务 リクエスト ユーザー 요청 사용자"},
    {kActivityNoun,
     "reset refresh rotation change update fix bug leak scan check cleanup removal migration handling "
     "hashing "
     "parsing validation verification revocation exchange lookup audit finding findings difference point "
     "feature support flow subject owner issuer audience expiry regression refactor patch test tests job run "
     "log event"},
    {kCommitWord | kHandlingVerb, "hash"},
    {kCommitWord,
     "commit commits committed fix fixes fixed feat chore refactor* revert* merge merged rebase* "
     "cherry_pick* "
     "bisect* remove removed removes hard_coded leaked landed pushed"},
    {kHandlingVerb,
     "valid* verif* check* passed sent handled handles hashed hashes encrypted parsed processed calls called "
     "compared comprueb* comprob* envía* prüf* geprüft überprüf* übergeb* übergib* gecontroleerd controll* "
     "sprawdz* doğrula* kontrol* kiểm_tra diperiksa divalidasi провер* перевір* переда* обрабат* вызыва* "
     "хешир* шифру* 处理 處理 传给 传入 传递 调用 校验 验证 检查 加密 検証 渡さ 渡し 渡す 呼び 呼ん 処理 "
     "チェック "
     "검증 전달 호출 처리"},
    {kLifecycleVerb, "found exist* created deleted updated rotated"},
    {kValueNoun,
     "value one content contents text string plaintext result output copy valor valeur valore wert waarde "
     "contenido contenu inhalt значение"},
    {kAgentMarker, "by par przez door bởi oleh durch"},
    {kReferralWord, "ask asked contact ping see check run open read after before since until"},
    {kRelativeMarker, "that which where whose about to que qui che der die das dat który котор*"},
});

}  // namespace

const Lexicon& get_reference_lexicon() {
  static const Lexicon lexicon(kReferenceWordRows);
  return lexicon;
}

}  // namespace tl::mask::languages
